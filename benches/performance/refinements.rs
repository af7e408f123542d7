//! What each refinement adds. The random networks are the library's own, so one of its tests measures it.

use std::process::Command;

use itertools::Itertools;

use crate::Fallible;

pub fn table() -> Fallible<String> {
    let test = ["test", "--release", "--lib", "flow::tests::refinements", "--", "--ignored", "--nocapture"];
    let output =
        String::from_utf8(Command::new(env!("CARGO")).args(test).env("QUIPU_SAMPLE", "2000").output()?.stdout)?;
    let caption = output.lines().find(|line| line.starts_with("The share")).ok_or("the test printed no table")?;
    Ok(format!("{caption}\n\n{}", output.lines().filter(|line| line.starts_with('|')).join("\n")))
}
