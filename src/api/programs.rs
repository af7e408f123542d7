//! A design's integer programs, as texts for other solvers.

use crate::engine::Budget;
use crate::engine::flow::Prover;
use crate::front::Question;
use crate::front::source::Diagnostic;
use crate::output::export::{ExportError, Format, export};
use crate::portfolio::Options;
use crate::{Design, Questions};

/// Refinement may never end, so it gets only this share of the time.
const REFINING: f64 = 0.8;

/// Which of a check's programs to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The plain flow equations.
    First,
    /// With all that the refinement loop adds.
    Refined,
}

/// One case of a check. If all of a check's programs are infeasible, no run breaks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The name of the check.
    pub check: String,
    /// Its number among the check's programs, from 1.
    pub number: usize,
    /// How many programs the check has.
    pub total: usize,
    /// The contents of an LP or MPS file.
    pub text: String,
}

/// What [`Design::export`] gives.
#[derive(Clone, Debug, Default)]
pub struct Export {
    /// In the order of the checks.
    pub programs: Vec<Program>,
    /// One for each temporal formula that was left out.
    pub warnings: Vec<Diagnostic>,
}

impl Design {
    /// The integer programs of the questions. Of the options it uses the limits and `flow`.
    ///
    /// ```
    /// use quipu::{Design, Options, ProgramFormat, Questions, Selection, Stage};
    ///
    /// let design = Design::parse("door", "DOOR = (open -> close -> DOOR).", &Selection::default())?;
    /// let questions = Questions::of(["always count(close) <= count(open)"]);
    /// let export = design.export(&questions, ProgramFormat::Lp, Stage::First, &Options::default())?;
    /// assert!(export.programs[0].text.contains("count_open"));
    /// # Ok::<(), quipu::Diagnostic>(())
    /// ```
    pub fn export(
        &self,
        questions: &Questions,
        format: Format,
        stage: Stage,
        options: &Options,
    ) -> Result<Export, Diagnostic> {
        Export::of(&self.checks(questions)?, format, stage, options)
    }
}

impl Export {
    pub(crate) fn of(checks: &[Question], format: Format, stage: Stage, options: &Options) -> Result<Self, Diagnostic> {
        let prover = Prover::new(options.flow.clone());
        let share = options.timeout.saturating_sub(options.spent).mul_f64(REFINING / checks.len().max(1) as f64);
        let mut all = Self::default();
        for check in checks {
            let name = &check.name;
            match export(check, &prover, format, stage == Stage::Refined, &Budget::alone(share, 1, options.memory)) {
                Ok(texts) => {
                    let total = texts.len();
                    let program = |(number, text)| Program { check: name.clone(), number, total, text };
                    all.programs.extend((1..).zip(texts).map(program));
                }
                Err(why @ ExportError::Temporal) if all.warnings.len() + 1 < checks.len() => {
                    all.warnings.push(Diagnostic::warning(format!("`{name}` is left out: {why}")));
                }
                Err(why) => return Err(Diagnostic::error(format!("`{name}` cannot be exported: {why}"))),
            }
        }
        Ok(all)
    }
}
