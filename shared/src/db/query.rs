//! SQL that is the same in both dialects.

use std::fmt::Write;

use futures::{Stream, TryStreamExt};

use super::{DbError, FromRow, Record, Row, Value, value::Source};

/// SQL in which `@table` is a table of this service, `?` a bound value, and `NOW` the database's clock.
///
/// It takes only static text, so a caller's text can reach it only as a value.
#[derive(Clone, Default)]
pub struct Query<'a> {
    sql: String,
    pub(super) values: Vec<Value<'a>>,
}

impl<'a> Query<'a> {
    pub fn new(sql: &'static str) -> Self {
        Self::default().sql(sql)
    }

    /// `SELECT` of all of a table's columns, ready for a `WHERE`.
    pub fn select<R: Record>() -> Self {
        Self::select_from::<R>(R::TABLE.source())
    }

    /// The same, from another view that has them.
    pub fn select_from<R: Record>(view: &'static str) -> Self {
        let sql = format!("SELECT {} FROM @{view}", R::TABLE.columns().join(", "));
        Self {
            sql,
            values: Vec::new(),
        }
    }

    /// The rows of all `parts`, each of which keeps its own `ORDER BY` and `LIMIT`.
    pub fn union(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts
            .into_iter()
            .map(|part| Self::new("SELECT * FROM (").append(part).sql(") part"));
        parts
            .reduce(|all, part| all.sql("UNION ALL").append(part))
            .unwrap_or_default()
    }

    pub fn sql(mut self, sql: &'static str) -> Self {
        self.sql.push(' ');
        self.sql.push_str(sql);
        self
    }

    pub fn bind(mut self, value: impl Into<Value<'a>>) -> Self {
        self.values.push(value.into());
        self
    }

    /// Adds `sql` and binds its one `?`, if there is a value.
    pub fn filter(self, sql: &'static str, value: Option<impl Into<Value<'a>>>) -> Self {
        match value {
            Some(value) => self.sql(sql).bind(value),
            None => self,
        }
    }

    pub fn limit(self, rows: usize) -> Self {
        self.sql("LIMIT ?")
            .bind(i64::try_from(rows).unwrap_or(i64::MAX))
    }

    pub fn append(mut self, other: Self) -> Self {
        self.sql.push(' ');
        self.sql.push_str(&other.sql);
        self.values.extend(other.values);
        self
    }

    pub(super) fn render(&self, schema: &str, now: &str) -> String {
        let mut rendered = String::with_capacity(self.sql.len() + 64);
        let mut bound = 0;
        for character in self.sql.replace("NOW", now).chars() {
            match character {
                '@' => rendered.extend([schema, "."]),
                '?' => {
                    bound += 1;
                    let _ = write!(rendered, "${bound}");
                }
                other => rendered.push(other),
            }
        }
        rendered
    }
}

pub struct Fetched<R> {
    pub rows: Vec<R>,
    pub bytes: usize,
    /// Rows were left unread, to stay within the bytes allowed.
    pub cut_short: bool,
}

/// Stops before the row that would pass `max_bytes`, but never before the first.
pub(super) async fn collect<R: FromRow>(
    mut stream: impl Stream<Item = sqlx::Result<impl Source>> + Unpin,
    max_bytes: usize,
) -> Result<Fetched<R>, DbError> {
    let mut fetched = Fetched {
        rows: Vec::new(),
        bytes: 0,
        cut_short: false,
    };
    while let Some(source) = stream.try_next().await? {
        let mut row = Row::new(&source);
        let record = R::read(&mut row)?;
        if fetched.bytes + row.bytes > max_bytes && !fetched.rows.is_empty() {
            fetched.cut_short = true;
            break;
        }
        fetched.bytes += row.bytes;
        fetched.rows.push(record);
    }
    Ok(fetched)
}

/// `a.x = b.x AND a.y = b.y`, or with another separator, a `SET` list.
pub(super) fn pairs(
    columns: &[&str],
    separator: &str,
    pair: impl Fn(usize, &str) -> String,
) -> String {
    let pairs = columns
        .iter()
        .enumerate()
        .map(|(index, column)| pair(index, column));
    pairs.collect::<Vec<_>>().join(separator)
}
