//! The records of a CSV text, with the line numbers that an editor shows.

use std::io::{Chain, Read};

use csv::{Reader, ReaderBuilder, StringRecord};

/// The csv crate lets an unclosed quote swallow the rest of the file without a word. This mark is
/// read after the text, which holds no NUL: it ends up inside a cell only if that happened.
const END_MARK: &str = "\n\0";

const LINE_ENDS: [char; 2] = ['\r', '\n'];

pub const RUNAWAY_QUOTE: &str =
    "a quote (\") opens here and takes in the rows after it; close it, or remove it";

pub struct Records<'a> {
    text: &'a str,
    reader: Reader<Chain<&'a [u8], &'static [u8]>>,
    cells: StringRecord,
    line: usize,
    line_start: usize,
}

pub struct Record<'a> {
    pub line: usize,
    /// As it stands in the file.
    raw: &'a str,
    cells: &'a StringRecord,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes().chain(END_MARK.as_bytes()));
        Self {
            text,
            reader,
            cells: StringRecord::new(),
            line: 1,
            line_start: 0,
        }
    }

    /// The next record that has anything in it.
    pub fn next(&mut self) -> Option<Record<'_>> {
        loop {
            // A flexible reader of text in memory has no way to fail.
            if !self.reader.read_record(&mut self.cells).ok()? || self.cells.as_slice() == "\0" {
                return None;
            }
            if !self.cells.as_slice().trim().is_empty() {
                break;
            }
        }
        // The reader's position is before any blank lines, and its own count misses a lone CR.
        let mut start = self.cells.position()?.byte() as usize;
        let bytes = self.text.as_bytes();
        while matches!(bytes.get(start), Some(b'\r' | b'\n')) {
            start += 1;
        }
        self.line += count_line_ends(bytes.get(self.line_start..start)?);
        self.line_start = start;
        let end = bytes.len().min(self.reader.position().byte() as usize);
        Some(Record {
            line: self.line,
            raw: self.text.get(start..end)?,
            cells: &self.cells,
        })
    }
}

impl Record<'_> {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Without the space around it.
    pub fn cell(&self, column: usize) -> &str {
        let raw = self.cells.get(column).unwrap_or_default();
        let cell = raw.trim();
        // After a space, as in `A, "berlin"`, the reader takes quotes for part of the text.
        let quoted = cell
            .strip_prefix('"')
            .and_then(|cell| cell.strip_suffix('"'));
        match quoted {
            Some(inner) if !raw.starts_with('"') => inner.trim(),
            _ => cell,
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.cell(column))
    }

    pub fn check_quotes(&self) -> Result<(), String> {
        if self.cells.as_slice().ends_with(END_MARK) {
            return Err("a quote (\") opens here and is never closed".to_owned());
        }
        // The reader drops a quote that closes in the middle of a cell, which is then not as it was written.
        let mut rest = self.raw;
        for cell in self.cells.iter().filter(|cell| cell.contains(LINE_ENDS)) {
            let written = cell.trim_end().replace('"', "\"\"");
            (_, rest) = rest.split_once(&written).ok_or(RUNAWAY_QUOTE)?;
        }
        Ok(())
    }

    /// More than one only if a quoted cell holds a line end.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.raw.split(LINE_ENDS).filter(|line| !line.is_empty())
    }
}

/// Counts LF, CRLF and CR as one each.
pub fn count_line_ends(text: &[u8]) -> usize {
    let ends_line = |&(at, &byte): &(usize, &u8)| {
        byte == b'\n' || (byte == b'\r' && text.get(at + 1) != Some(&b'\n'))
    };
    text.iter().enumerate().filter(ends_line).count()
}
