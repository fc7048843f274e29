//! Prints tables in Markdown.

/// Formats a number to three significant digits.
pub fn figure(value: f64) -> String {
    let decimals =
        if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) };
    format!("{value:.*}", decimals as usize)
}

/// Prints a table, without the columns in which no cell has a value.
pub fn table(
    title: &str,
    rows: &[&str],
    columns: &[String],
    cell: impl Fn(&str, usize) -> Option<String>,
) {
    let filled = |&column: &usize| rows.iter().any(|row| cell(row, column).is_some());
    let shown: Vec<_> = (0..columns.len()).filter(filled).collect();
    if shown.is_empty() {
        return;
    }
    let line = |first: &str, text: &dyn Fn(usize) -> String| {
        println!(
            "| {first} | {} |",
            shown.iter().map(|&column| text(column)).collect::<Vec<_>>().join(" | ")
        );
    };
    println!("\n### {title}\n");
    line("Scene", &|column| columns[column].clone());
    println!("|---|{}", "--:|".repeat(shown.len()));
    rows.iter().for_each(|row| line(row, &|column| cell(row, column).unwrap_or_default()));
}
