//! From a path to text.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs::Encoding;

use super::records::count_line_ends;
use crate::error::{Error, Result};

/// The whole file is held in memory, so that all of it can be checked before any is sent.
const MAX_BYTES: u64 = 256 << 20;
const MAX_LINES: usize = 5_000_000;

/// How .xlsx and .ods files start, and how .xls files do.
const WORKBOOK_SIGNATURES: [&[u8]; 2] = [b"PK\x03\x04", b"\xD0\xCF\x11\xE0"];

/// A clap parser for an encoding's name.
pub fn encoding(label: &str) -> std::result::Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("not a known encoding, such as gbk, shift_jis, windows-1252 or utf-16le")
}

/// Reads standard input if `path` is `-`. A byte order mark overrides `encoding`.
pub fn read_text(path: &Path, encoding: &'static Encoding) -> Result<String> {
    let name = path.display();
    let too_large = || {
        let limit = format!("{} MiB and {MAX_LINES} lines", MAX_BYTES >> 20);
        Error::usage(format!("{name} is too large: the limit is {limit}"))
            .hint("split it, and import each part")
    };
    let bytes = read_bytes(path)
        .map_err(|cause| Error::unreadable(path, &cause))?
        .ok_or_else(too_large)?;
    if WORKBOOK_SIGNATURES
        .iter()
        .any(|start| bytes.starts_with(start))
    {
        return Err(Error::usage(format!(
            "{name} is a workbook or an archive, not a CSV file"
        ))
        .hint("in the spreadsheet, save the sheet as \"CSV UTF-8\""));
    }

    let (text, encoding, is_malformed) = encoding.decode(&bytes);
    // NUL is valid in most encodings, but is what UTF-16 looks like when read as one of them.
    let is_fault = |c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER);
    if let Some((before, _)) = text.split_once(is_fault) {
        let (line, encoding) = (count_line_ends(before.as_bytes()) + 1, encoding.name());
        return Err(
            Error::usage(format!("{name}, line {line}: this is not {encoding} text"))
                .hint("name the file's encoding, as in --encoding gbk, windows-1252 or utf-16le"),
        );
    }
    if count_line_ends(text.as_bytes()) > MAX_LINES {
        return Err(too_large());
    }
    Ok(text.into_owned())
}

/// `None` if there are too many.
fn read_bytes(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        if file.metadata()?.len() > MAX_BYTES {
            return Ok(None);
        }
        Box::new(file)
    };
    let mut bytes = Vec::new();
    let length = source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((length as u64 <= MAX_BYTES).then_some(bytes))
}
