//! The CPLEX LP format.

use itertools::Itertools;

use super::milp::{Milp, NamedColumn};

/// CPLEX reads no line longer than 560 characters.
const TERMS_PER_LINE: usize = 5;

pub fn write(comments: &[String], milp: &Milp) -> String {
    let sum = |terms: &[(usize, i128)]| {
        let term = |&(column, weight): &(usize, i128)| {
            let (sign, name) = (if weight < 0 { '-' } else { '+' }, &milp.columns[column].name);
            if weight.abs() == 1 { format!("{sign} {name}") } else { format!("{sign} {} {name}", weight.abs()) }
        };
        terms.chunks(TERMS_PER_LINE).map(|line| line.iter().map(term).join(" ")).join("\n    ")
    };
    let mut lines: Vec<_> = comments.iter().map(|comment| format!("\\ {comment}")).collect();
    lines.push(if milp.is_maximum { "Maximize" } else { "Minimize" }.into());
    // CBC knows only the columns that it has met in the objective or a row.
    let mut is_met = vec![false; milp.columns.len()];
    for &(column, _) in milp.rows.iter().flat_map(|row| &row.terms).chain(&milp.objective) {
        is_met[column] = true;
    }
    let unmet = is_met.iter().positions(|&is_met| !is_met).map(|column| (column, 0));
    lines.push(format!(" objective: {}", sum(&milp.objective.iter().copied().chain(unmet).collect_vec())));
    lines.push("Subject To".into());
    for row in &milp.rows {
        lines.extend(row.comment.iter().map(|comment| format!("\\ {comment}")));
        lines.push(format!(" {}: {} {} {}", row.name, sum(&row.terms), row.sense.symbol(), row.rhs));
    }
    lines.push("Bounds".into());
    lines.extend(milp.columns.iter().map(|NamedColumn { name, lower, upper, .. }| match (lower, upper) {
        (Some(lower), Some(upper)) if lower == upper => format!(" {name} = {lower}"),
        (Some(lower), Some(upper)) => format!(" {lower} <= {name} <= {upper}"),
        (Some(lower), None) => format!(" {lower} <= {name} <= +inf"),
        (None, Some(upper)) => format!(" -inf <= {name} <= {upper}"),
        (None, None) => format!(" {name} free"),
    }));
    lines.push("General".into());
    lines.extend(milp.columns.iter().filter(|column| column.is_integer).map(|column| format!(" {}", column.name)));
    lines.push("End\n".into());
    lines.join("\n")
}
