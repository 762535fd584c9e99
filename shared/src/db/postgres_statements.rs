//! A batch's loads as one PostgreSQL statement, and its writes as another.

use std::iter;

use sqlx::{
    Arguments, AssertSqlSafe, Encode, Postgres, Type,
    postgres::{PgArguments, PgRow},
};

use super::{
    DbError, FromRow, Row, Table, Turn, Value, Wanted, Writes,
    load::Pass,
    postgres_values::{Column, place},
    query::pairs,
    record::{Action, Write},
};

/// Whoever holds a row for longer is an outsider, or a replica that is better awaited with the lock.
pub(super) const SHORT_WAIT: &str = "250ms";

const TURN_COLUMNS: [&str; 3] = ["version", "position", "clock_timestamp()"];

pub(super) struct Statement {
    schema: &'static str,
    arguments: PgArguments,
}

pub(super) type Bound = sqlx::query::Query<'static, Postgres, PgArguments>;

impl Statement {
    pub fn new(schema: &'static str) -> Self {
        Self {
            schema,
            arguments: PgArguments::default(),
        }
    }

    /// Each row starts with the number of its part. Every part has columns of its own, which are NULL
    /// in the rows of the others.
    pub fn load(mut self, turn: bool, parts: &[Wanted], pass: Pass) -> sqlx::Result<Bound> {
        let schema = self.schema;
        let mut sources = Vec::new();
        if turn {
            let counter = format!("{schema}.counter WHERE id = 1");
            sources.push((TURN_COLUMNS.to_vec(), "counter", counter));
        }
        let lock = match pass {
            Pass::Lock => "FOR NO KEY UPDATE SKIP LOCKED",
            Pass::Read | Pass::Survey => "",
        };
        for Wanted { table, keys, .. } in parts {
            let (columns, width) = (loaded_columns(table), table.key.len());
            // `LIMIT 1` keeps the planner from turning the look-ups into a join that scans the table.
            let source = format!(
                "({}) v, LATERAL (SELECT {} FROM {schema}.{} WHERE {} LIMIT 1 {lock}) t",
                self.unnest(keys, width, width)?,
                columns.join(", "),
                table.source(),
                same_key(table, "="),
            );
            sources.push((columns, table.source(), source));
        }
        let branches = sources.iter().enumerate().map(|(own, (.., source))| {
            let mut list = format!("SELECT {own}::int8");
            for (part, (columns, table, _)) in sources.iter().enumerate() {
                for column in columns {
                    match own {
                        _ if own == part => list.extend([", ", column]),
                        // The first branch gives each column its type.
                        0 if *column == "ctid" => list.push_str(", NULL::tid"),
                        0 => list.extend([", (NULL::", schema, ".", table, ").", column]),
                        _ => list.push_str(", NULL"),
                    }
                }
            }
            format!("{list} FROM {source}")
        });
        let sql = branches.collect::<Vec<_>>().join(" UNION ALL ");
        Ok(self.finish(sql))
    }

    /// Writes nothing, and returns no row, unless the counter is still at `previous`. An update or
    /// a delete that misses its row fails the statement, so this is safe outside a transaction too.
    pub fn write(mut self, turn: &Turn, previous: i64, writes: &Writes) -> sqlx::Result<Bound> {
        let schema = self.schema;
        let mut sql = format!(
            "WITH turn AS (UPDATE {schema}.counter SET version = {}, position = {} \
             WHERE id = 1 AND version = {} AND set_config('lock_timeout', '{SHORT_WAIT}', true) <> '' \
             RETURNING 1)",
            self.bind(turn.version)?,
            self.bind(turn.position)?,
            self.bind(previous)?,
        );
        let mut missed = self.bind(writes.guarded_rows() as i64)?;
        // A lone command is spared the cost of setting up arrays.
        let is_lone = writes.0.iter().all(|write| write.rows == 1);
        for (step, write) in writes.0.iter().enumerate() {
            let rows = match is_lone {
                true => self.one_row(&write.values)?,
                false => self.unnest(&write.values, write.width(), write.table.key.len())?,
            };
            let rows = format!("{rows} WHERE EXISTS (TABLE turn)");
            sql += &format!(", w{step} AS ({})", self.write_sql(write, &rows));
            if write.is_guarded() {
                missed += &format!(" - (SELECT count(*) FROM w{step})");
            }
        }
        sql += &format!(" SELECT {schema}.fail_stale(nullif({missed}, 0)) FROM turn");
        Ok(self.finish(sql))
    }

    pub fn with_values(mut self, sql: String, values: &[Value]) -> sqlx::Result<Bound> {
        for value in values {
            self.bind(value)?;
        }
        Ok(self.finish(sql))
    }

    fn write_sql(&self, write: &Write, rows: &str) -> String {
        let table = write.table;
        let name = format!("{}.{}", self.schema, table.name);
        // Going by `ctid` leaves the planner no choice. The key is compared as well, in a way that
        // no index serves, since a rewrite of the table may have put another row in that place.
        let as_loaded = || {
            format!(
                "t.ctid = coalesce(v.c{}, (SELECT ctid FROM {name} WHERE {})) \
                 AND t.version = v.c{} AND t.update_time = v.c{} AND {}",
                write.width() - 3,
                same_key(table, "="),
                write.width() - 2,
                write.width() - 1,
                same_key(table, "IS NOT DISTINCT FROM"),
            )
        };
        match write.action {
            Action::Insert => format!("INSERT INTO {name} ({}) {rows}", write.column_list()),
            Action::Update => format!(
                "UPDATE {name} t SET {} FROM ({rows}) v WHERE {} RETURNING 1",
                pairs(&write.columns, ", ", |index, column| format!(
                    "{column} = v.c{}",
                    table.key.len() + index
                )),
                as_loaded(),
            ),
            Action::Delete => format!(
                "DELETE FROM {name} t USING ({rows}) v WHERE {} RETURNING 1",
                as_loaded()
            ),
        }
    }

    fn one_row(&mut self, values: &[Value]) -> sqlx::Result<String> {
        let mut columns = Vec::new();
        for (index, value) in values.iter().enumerate() {
            columns.push(format!("{} c{index}", self.bind(value)?));
        }
        Ok(format!("SELECT {}", columns.join(", ")))
    }

    /// Binds one array a column. In a select list they are read in step, and a short one is padded with NULL.
    ///
    /// Most columns hold one value throughout a batch: its time, a state, a zero. Those go once, beside an
    /// empty array, which spares the server most of its decoding and keeps the statement's text the same.
    fn unnest(&mut self, values: &[Value], width: usize, keys: usize) -> sqlx::Result<String> {
        let (mut arrays, mut columns) = (Vec::new(), Vec::new());
        for index in 0..width {
            let column = Column::new(values, index, width, index >= keys);
            let shared = column.shared();
            arrays.push(format!("unnest({}) a{index}", self.bind(column)?));
            columns.push(if index < keys {
                format!("a{index} c{index}")
            } else {
                format!("coalesce(a{index}, {}) c{index}", self.bind(&*shared)?)
            });
        }
        Ok(format!(
            "SELECT {} FROM (SELECT {}) a",
            columns.join(", "),
            arrays.join(", ")
        ))
    }

    fn bind<'v>(
        &mut self,
        value: impl Encode<'v, Postgres> + Type<Postgres>,
    ) -> sqlx::Result<String> {
        self.arguments.add(value).map_err(sqlx::Error::Encode)?;
        Ok(format!("${}", self.arguments.len()))
    }

    fn finish(self, sql: String) -> Bound {
        sqlx::query_with(AssertSqlSafe(sql), self.arguments)
    }
}

/// Hands the rows of [`Statement::load`] to their parts.
pub(super) struct Sorter<'p, 'w> {
    parts: &'p mut [Wanted<'w>],
    pass: Pass,
    /// The columns of each branch, the turn's first if it was asked for.
    widths: Vec<usize>,
    pub turn: Option<Turn>,
}

impl<'p, 'w> Sorter<'p, 'w> {
    pub fn new(turn: bool, parts: &'p mut [Wanted<'w>], pass: Pass) -> Self {
        let widths = iter::repeat_n(TURN_COLUMNS.len(), turn.into())
            .chain(parts.iter().map(|part| loaded_columns(part.table).len()));
        Self {
            widths: widths.collect(),
            parts,
            pass,
            turn: None,
        }
    }

    pub fn take(&mut self, source: &PgRow) -> Result<(), DbError> {
        let mut row = Row::new(source);
        let branch = row.get::<i64>()? as usize;
        let end: usize = self.widths.iter().take(branch + 1).sum();
        row.skip(self.widths.iter().take(branch).sum());
        let part = branch.checked_sub(self.widths.len() - self.parts.len());
        match part.and_then(|part| self.parts.get_mut(part)) {
            Some(part) if part.table.is_updated() => {
                part.sink.take(&mut row, place(source, end)?, self.pass)
            }
            Some(part) => part.sink.take(&mut row, None, self.pass),
            None => Turn::read(&mut row).map(|turn| self.turn = Some(turn)),
        }
    }
}

fn loaded_columns(table: &Table) -> Vec<&'static str> {
    let mut columns = table.columns();
    columns.extend(table.is_updated().then_some("ctid"));
    columns
}

fn same_key(table: &Table, equals: &str) -> String {
    pairs(table.key, " AND ", |index, column| {
        format!("{column} {equals} v.c{index}")
    })
}
