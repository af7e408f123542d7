//! SMT-LIB 2, in the logic of linear integer arithmetic. Clauses stay clauses.

use itertools::Itertools;

use super::milp::{Milp, Sense};
use crate::kernel::ilp::Literal;

/// One file that is satisfiable if one of the cases is. Each comes with what it is about.
pub fn write(comments: &[String], cases: &[(&str, &Milp)]) -> String {
    let mut lines = comments.iter().map(|comment| format!("; {comment}")).collect_vec();
    lines.extend(["(set-info :smt-lib-version 2.6)".into(), "(set-logic QF_LIA)".into()]);
    if cases.iter().any(|(_, milp)| milp.is_maximum) {
        lines.push("(declare-const objective Int)".into());
    }
    for (number, (runs, milp)) in (1..).zip(cases) {
        let selector = (cases.len() > 1).then(|| format!("case{number}"));
        if let Some(selector) = &selector {
            lines.push(format!("; Case {number} of {}. {runs}\n(declare-const {selector} Bool)", cases.len()));
        }
        write_case(milp, selector.as_deref(), &mut lines);
    }
    if cases.len() > 1 {
        lines.push(format!("(assert (or {}))", (1..=cases.len()).map(|number| format!("case{number}")).join(" ")));
    }
    lines.push("(check-sat)\n(exit)\n".into());
    lines.join("\n")
}

fn write_case(milp: &Milp, selector: Option<&str>, lines: &mut Vec<String>) {
    let prefix = selector.map_or(String::new(), |selector| format!("{selector}."));
    let names = milp.columns.iter().map(|column| format!("{prefix}{}", column.name)).collect_vec();
    let assert = |formula: String| match selector {
        Some(selector) => format!("(assert (=> {selector} {formula}))"),
        None => format!("(assert {formula})"),
    };
    let sum = |terms: &[(usize, i128)]| {
        let term = |&(column, weight): &(usize, i128)| match weight {
            1 => names[column].clone(),
            -1 => format!("(- {})", names[column]),
            _ => format!("(* {} {})", number(weight), names[column]),
        };
        applied("+", "0", terms.iter().map(term).collect())
    };
    for (column, name) in milp.columns.iter().zip(&names) {
        lines.push(format!("(declare-const {name} Int)"));
        let bounds = [(">=", column.lower), ("<=", column.upper)].into_iter();
        let bounds =
            bounds.filter_map(|(relation, bound)| Some(format!("({relation} {name} {})", number(bound?.into()))));
        if (column.lower, column.upper) == (Some(0), Some(1)) {
            // Given these as bounds, Z3 4.8 never settles a program that is infeasible only by parity.
            lines.push(assert(format!("(or (= {name} 0) (= {name} 1))")));
        } else if column.lower.or(column.upper).is_some() {
            lines.push(assert(applied("and", "true", bounds.collect())));
        }
    }
    for row in &milp.rows {
        lines.extend(row.comment.iter().map(|comment| format!("; {comment}")));
        lines.push(assert(format!("({} {} {})", row.sense.symbol(), sum(&row.terms), number(row.rhs))));
    }
    let atom = |&Literal { view, bound }: &Literal| {
        let (column, sign) = milp.term(view, 1).expect("bounds settle every literal of a constant");
        let sense = if sign < 0 { Sense::AtMost } else { Sense::AtLeast };
        format!("({} {} {})", sense.symbol(), names[column], number(sign * i128::from(bound)))
    };
    for block in milp.clauses.chunk_by(|one, next| one.label.block == next.label.block) {
        lines.push(format!("; {}", block[0].label.block));
        lines.extend(
            block.iter().map(|clause| assert(applied("or", "false", clause.literals.iter().map(atom).collect()))),
        );
    }
    if milp.is_maximum {
        lines.push(assert(format!("(= objective {})", sum(&milp.objective))));
    }
}

/// The language has no negative numerals.
fn number(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

/// The standard wants two operands or more.
fn applied(operator: &str, neutral: &str, operands: Vec<String>) -> String {
    match operands.as_slice() {
        [] => neutral.into(),
        [only] => only.clone(),
        _ => format!("({operator} {})", operands.join(" ")),
    }
}
