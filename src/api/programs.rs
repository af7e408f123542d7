//! A design's integer programs, as texts for other solvers.

use super::design::{Design, Questions};
use crate::engine::Budget;
use crate::engine::flow::Prover;
use crate::front::Question;
use crate::front::source::Diagnostic;
use crate::output::export::{ExportError, Format, ProgramFile, export, pnml};
use crate::portfolio::Options;

/// Refinement may never end, so it gets only this share of the time.
const REFINING: f64 = 0.8;

/// Which of a check's programs to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The plain flow equations.
    First,
    /// With all that the refinement loop adds.
    Refined,
}

/// One case of a check. If all of a check's programs are infeasible, no run breaks it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Program {
    /// The name of the check.
    pub check: String,
    /// Its number among the check's programs, from 1.
    pub number: usize,
    /// How many programs the check has.
    pub total: usize,
    /// The contents of its file.
    pub text: String,
}

/// What [`Design::export`] gives.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Export {
    /// In the order of the checks.
    pub programs: Vec<Program>,
    /// One for each check that has no program, such as most temporal formulas.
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
        let exported = Exported::of(self.checks(questions)?, format, stage, options)?;
        let programs = exported.files().map(|(check, file)| Program {
            check: check.name.clone(),
            number: file.number,
            total: file.total,
            text: file.text(check),
        });
        Ok(Export { programs: programs.collect(), warnings: exported.warnings })
    }

    /// The design as a place/transition net in PNML, with the same states.
    ///
    /// ```
    /// use quipu::{Design, Options, Selection};
    ///
    /// let design = Design::parse("door", "DOOR = (open -> close -> DOOR).", &Selection::default())?;
    /// let net = Design::parse("net", &design.pnml()?, &Selection::default())?;
    /// assert_eq!(net.explore(&Options::default())?.states, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn pnml(&self) -> Result<String, Diagnostic> {
        let target = self.model().target();
        pnml::text(self.model().unfolded()?.network(), target)
            .map_err(|why| Diagnostic::error(format!("`{target}` cannot be exported as a net: {why}")))
    }
}

/// Each check with its programs, before they are texts.
#[derive(Default)]
pub struct Exported {
    pub checks: Vec<(Question, Vec<ProgramFile>)>,
    pub warnings: Vec<Diagnostic>,
}

impl Exported {
    pub fn of(checks: Vec<Question>, format: Format, stage: Stage, options: &Options) -> Result<Self, Diagnostic> {
        let (prover, total) = (Prover::new(options.flow.clone()), checks.len());
        let share = options.timeout.saturating_sub(options.spent).mul_f64(REFINING / total.max(1) as f64);
        let mut all = Self::default();
        for check in checks {
            let name = &check.name;
            match export(&check, &prover, format, stage == Stage::Refined, &Budget::alone(share, 1, options.memory)) {
                Ok(files) => all.checks.push((check, files)),
                Err(why @ ExportError::NoProgram) if all.warnings.len() + 1 < total => {
                    all.warnings.push(Diagnostic::warning(format!("`{name}` is left out: {why}")));
                }
                Err(why) => return Err(Diagnostic::error(format!("`{name}` cannot be exported: {why}"))),
            }
        }
        Ok(all)
    }

    pub fn files(&self) -> impl Iterator<Item = (&Question, &ProgramFile)> {
        self.checks.iter().flat_map(|(check, files)| files.iter().map(move |file| (check, file)))
    }
}
