//! Columns of plain text.

use super::words::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Rows of cells. A row with fewer cells than the heading lets its last cell run on.
pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<String>>,
    /// A cell wider than this does not push the other rows apart.
    pub widest: usize,
}

impl Table {
    pub fn new<'a>(heading: impl IntoIterator<Item = (&'a str, Align)>) -> Self {
        let (titles, aligns) = heading.into_iter().map(|(title, align)| (printable(title), align)).unzip();
        Self { aligns, rows: vec![titles], widest: 48 }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| printable(&cell)).collect());
    }

    /// The heading, then each row.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let full_rows = || self.rows.iter().filter(|row| row.len() == self.aligns.len());
        let width = |column: usize| full_rows().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.aligns.len()).map(|column| width(column).min(self.widest)).collect();
        self.rows.iter().map(move |row| {
            let cells = row.iter().zip(&widths).zip(&self.aligns).map(|((cell, &width), align)| match align {
                Align::Left => format!("{cell:<width$}  "),
                Align::Right => format!("{cell:>width$}  "),
            });
            cells.collect::<String>().trim_end().to_owned()
        })
    }
}
