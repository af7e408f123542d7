//! `quipu verify`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::arguments::{LimitArguments, ModelArguments};
use super::session::Session;
use super::{Failure, Status, terminal};
use crate::front::source::{Diagnostic, Source};

#[derive(Args)]
#[command(
    mut_arg("target", |target| target.help("The process or composite [default: the certificate's]")),
    mut_arg("defines", |defines| defines.help("Override a constant [default: as the certificate has it]"))
)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Files that `check --certificates` wrote
    #[arg(value_name = "CERTIFICATE", required = true)]
    certificates: Vec<PathBuf>,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    let session = Session::new(&arguments.limits, started);
    let mut status = Status::Holds;
    for path in arguments.certificates {
        let model = arguments.model.clone();
        let verify = move || crate::verify(&model.model, &Source::read(path)?, &model.selection());
        let verification = session.within::<Result<_, Diagnostic>>("checking a certificate", verify)??;
        terminal::print(|out| writeln!(out, "{verification}"))?;
        if verification.finding.is_err() {
            status = Status::Violated;
        }
    }
    Ok(status)
}
