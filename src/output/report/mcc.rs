//! The Model Checking Contest's result lines.

use std::io::{self, Write};

use itertools::Itertools;

use super::answer::Report;
use crate::engine::Method;
use crate::portfolio::{Value, Verdict};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for answer in &report.answers {
        // The contest's scripts split a line at its spaces.
        let name = answer.name().split_whitespace().join("_");
        let result = match (answer.verdict(), answer.value()) {
            (Verdict::Unknown, _) => {
                writeln!(out, "FORMULA {name} CANNOT_COMPUTE")?;
                continue;
            }
            (_, Some(Value::Exact(number))) => number.to_string(),
            (_, Some(Value::Unbounded)) => "inf".into(),
            (Verdict::Holds, None) => "TRUE".into(),
            (Verdict::Violated, None) => "FALSE".into(),
        };
        let by_flow = answer.outcome.work.as_ref().is_some_and(|work| work.method == Method::Flow);
        writeln!(out, "FORMULA {name} {result} TECHNIQUES {}", if by_flow { "STATE_EQUATIONS" } else { "EXPLICIT" })?;
    }
    Ok(())
}
