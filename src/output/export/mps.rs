//! The free MPS format.

use std::fmt::{Result, Write};

use super::milp::{Milp, NamedColumn, Sense};

pub fn write(comments: &[String], name: &str, milp: &Milp, out: &mut String) -> Result {
    for comment in comments {
        writeln!(out, "* {comment}")?;
    }
    // GLPK reads no OBJSENSE section.
    if milp.is_maximum {
        writeln!(out, "* MPS always minimises, so the objective is negated here.")?;
    }
    // CBC takes a file for fixed MPS unless this line ends in FREE.
    writeln!(out, "NAME {name} FREE\nROWS\n N objective")?;
    let mut entries = vec![Vec::new(); milp.columns.len()];
    for &(column, weight) in &milp.objective {
        entries[column].push(("objective", if milp.is_maximum { -weight } else { weight }));
    }
    for row in &milp.rows {
        if let Some(comment) = &row.comment {
            writeln!(out, "* {comment}")?;
        }
        let kind = match row.sense {
            Sense::Equal => 'E',
            Sense::AtMost => 'L',
            Sense::AtLeast => 'G',
        };
        writeln!(out, " {kind} {}", row.name)?;
        for &(column, weight) in &row.terms {
            entries[column].push((&row.name, weight));
        }
    }
    for (heading, is_integer) in [("COLUMNS", false), (" MARKER 'MARKER' 'INTORG'", true)] {
        writeln!(out, "{heading}")?;
        for (column, entries) in milp.columns.iter().zip(&entries).filter(|(column, _)| column.is_integer == is_integer)
        {
            for (row, weight) in if entries.is_empty() { &[("objective", 0)] } else { entries.as_slice() } {
                writeln!(out, " {} {row} {weight}", column.name)?;
            }
        }
    }
    writeln!(out, " MARKER 'MARKER' 'INTEND'\nRHS")?;
    for row in milp.rows.iter().filter(|row| row.rhs != 0) {
        writeln!(out, " RHS {} {}", row.name, row.rhs)?;
    }
    // Both sides are always given: some readers take an integer without an upper bound for 0/1.
    writeln!(out, "BOUNDS")?;
    for NamedColumn { name, lower, upper, .. } in &milp.columns {
        match lower {
            Some(lower) => writeln!(out, " LO BOUND {name} {lower}")?,
            None => writeln!(out, " MI BOUND {name}")?,
        }
        match upper {
            Some(upper) => writeln!(out, " UP BOUND {name} {upper}")?,
            None => writeln!(out, " PL BOUND {name}")?,
        }
    }
    writeln!(out, "ENDATA")
}
