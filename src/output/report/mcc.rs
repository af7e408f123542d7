//! The Model Checking Contest's result lines.

use std::io::{self, Write};

use itertools::Itertools;

use super::answer::Report;
use crate::engine::Method;
use crate::engine::{Value, Verdict};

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
        let method = answer.outcome.work.map_or(Method::Reach, |work| work.method);
        writeln!(out, "FORMULA {name} {result} TECHNIQUES {}", method.technique())?;
    }
    Ok(())
}
