//! The free MPS format.

use super::milp::{Milp, NamedColumn, Sense};

pub fn write(comments: &[String], name: &str, milp: &Milp) -> String {
    let mut lines: Vec<_> = comments.iter().map(|comment| format!("* {comment}")).collect();
    // GLPK reads no OBJSENSE section.
    if milp.is_maximum {
        lines.push("* MPS always minimises, so the objective is negated here.".into());
    }
    // CBC takes a file for fixed MPS unless this line ends in FREE.
    lines.extend([format!("NAME {name} FREE"), "ROWS".into(), " N objective".into()]);
    let mut entries = vec![Vec::new(); milp.columns.len()];
    for &(column, weight) in &milp.objective {
        entries[column].push(("objective", if milp.is_maximum { -weight } else { weight }));
    }
    for row in &milp.rows {
        lines.extend(row.comment.iter().map(|comment| format!("* {comment}")));
        let kind = match row.sense {
            Sense::Equal => 'E',
            Sense::AtMost => 'L',
            Sense::AtLeast => 'G',
        };
        lines.push(format!(" {kind} {}", row.name));
        for &(column, weight) in &row.terms {
            entries[column].push((&row.name, weight));
        }
    }
    for (heading, is_integer) in [("COLUMNS", false), (" MARKER 'MARKER' 'INTORG'", true)] {
        lines.push(heading.into());
        for (column, entries) in milp.columns.iter().zip(&entries).filter(|(column, _)| column.is_integer == is_integer)
        {
            let entries = if entries.is_empty() { &[("objective", 0)] } else { entries.as_slice() };
            lines.extend(entries.iter().map(|(row, weight)| format!(" {} {row} {weight}", column.name)));
        }
    }
    lines.extend([" MARKER 'MARKER' 'INTEND'".into(), "RHS".into()]);
    lines.extend(milp.rows.iter().filter(|row| row.rhs != 0).map(|row| format!(" RHS {} {}", row.name, row.rhs)));
    // Both sides are always given: some readers take an integer without an upper bound for 0/1.
    lines.push("BOUNDS".into());
    for NamedColumn { name, lower, upper, .. } in &milp.columns {
        lines.push(lower.map_or_else(|| format!(" MI BOUND {name}"), |lower| format!(" LO BOUND {name} {lower}")));
        lines.push(upper.map_or_else(|| format!(" PL BOUND {name}"), |upper| format!(" UP BOUND {name} {upper}")));
    }
    lines.push("ENDATA\n".into());
    lines.join("\n")
}
