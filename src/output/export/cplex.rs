//! The CPLEX LP format.

use std::fmt::{Result, Write};

use itertools::Itertools;

use super::milp::{Milp, NamedColumn};

/// CPLEX reads no line longer than 560 characters.
const TERMS_PER_LINE: usize = 5;

pub fn write(comments: &[String], milp: &Milp, out: &mut String) -> Result {
    for comment in comments {
        writeln!(out, "\\ {comment}")?;
    }
    // CBC knows only the columns that it has met in the objective or a row.
    let mut is_met = vec![false; milp.columns.len()];
    for &(column, _) in milp.rows.iter().flat_map(|row| &row.terms).chain(&milp.objective) {
        is_met[column] = true;
    }
    let unmet = is_met.iter().positions(|&is_met| !is_met).map(|column| (column, 0));
    write!(out, "{}\n objective:", if milp.is_maximum { "Maximize" } else { "Minimize" })?;
    write_sum(milp, &milp.objective.iter().copied().chain(unmet).collect_vec(), out)?;
    writeln!(out, "\nSubject To")?;
    for row in &milp.rows {
        if let Some(comment) = &row.comment {
            writeln!(out, "\\ {comment}")?;
        }
        write!(out, " {}:", row.name)?;
        write_sum(milp, &row.terms, out)?;
        writeln!(out, " {} {}", row.sense.symbol(), row.rhs)?;
    }
    writeln!(out, "Bounds")?;
    for NamedColumn { name, lower, upper, .. } in &milp.columns {
        match (lower, upper) {
            (Some(lower), Some(upper)) if lower == upper => writeln!(out, " {name} = {lower}")?,
            (Some(lower), Some(upper)) => writeln!(out, " {lower} <= {name} <= {upper}")?,
            (Some(lower), None) => writeln!(out, " {lower} <= {name} <= +inf")?,
            (None, Some(upper)) => writeln!(out, " -inf <= {name} <= {upper}")?,
            (None, None) => writeln!(out, " {name} free")?,
        }
    }
    writeln!(out, "General")?;
    for column in milp.columns.iter().filter(|column| column.is_integer) {
        writeln!(out, " {}", column.name)?;
    }
    writeln!(out, "End")
}

fn write_sum(milp: &Milp, terms: &[(usize, i128)], out: &mut String) -> Result {
    for (position, &(column, weight)) in terms.iter().enumerate() {
        if position > 0 && position % TERMS_PER_LINE == 0 {
            out.push_str("\n   ");
        }
        out.push_str(if weight < 0 { " - " } else { " + " });
        if weight.abs() != 1 {
            write!(out, "{} ", weight.abs())?;
        }
        out.push_str(&milp.columns[column].name);
    }
    Ok(())
}
