//! Prints an example's figures as an indented table, or as JSON.

use std::io::{self, Write};

use serde_json::Value;

/// Prints an object of figures. A closed pipe, as when `head` reads the output, is not an error.
pub fn print(figures: &Value, as_json: bool) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    match if as_json { writeln!(out, "{figures:#}") } else { write_table(out, figures, 0) } {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn write_table(out: &mut impl Write, figures: &Value, indent: usize) -> io::Result<()> {
    for (name, value) in figures.as_object().into_iter().flatten() {
        let (name, width) = (format!("{:indent$}{}", "", name.replace('_', " ")), 28);
        match value {
            Value::Object(_) => {
                writeln!(out, "{name}")?;
                write_table(out, value, indent + 2)?;
            }
            Value::String(text) => writeln!(out, "{name:width$} {text}")?,
            Value::Null => writeln!(out, "{name:width$} none")?,
            _ => writeln!(out, "{name:width$} {value}")?,
        }
    }
    Ok(())
}
