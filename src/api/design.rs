//! The library's front door: load a design, ask it questions, get a report.

use std::path::{Path, PathBuf};
use std::time::Instant;

use rustc_hash::FxHashSet;

use crate::engine::Stopped;
use crate::front::Question;
use crate::front::load::{Model, Selection};
use crate::front::source::{Diagnostic, Source};
use crate::kernel::explain::explain;
use crate::output::report::{Answer, Exploration, Report};
use crate::portfolio::{self, Options};

/// A compiled FSP model or Petri net.
pub struct Design {
    pub(crate) name: String,
    pub(crate) defines: Vec<(String, String)>,
    model: Model,
}

/// What to ask of a design. By default: `deadlock_free`, `error_free` and all that the model declares.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Questions {
    /// `.checks` files, or the Model Checking Contest's `.xml`.
    pub files: Vec<PathBuf>,
    /// Properties or bounds, such as `always count(a) <= 3`. Each is named by its text.
    pub properties: Vec<String>,
    /// If not empty, only the checks with these names, or in the families of these names.
    pub only: Vec<String>,
    /// Judge FSP's `assert` on every run, without LTSA's assumption of fair choice.
    pub no_fair_choice: bool,
}

impl Questions {
    /// Just these properties or bounds.
    pub fn of<S: Into<String>>(properties: impl IntoIterator<Item = S>) -> Self {
        Self { properties: properties.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Adds the checks of a `.checks` or `.xml` file.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Keeps only the checks, or the families of checks, with these names.
    pub fn only<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        Self { only: names.into_iter().map(Into::into).collect(), ..self }
    }
}

impl Design {
    /// Reads a `.lts`, `.fsp` or `.pnml` file.
    pub fn open(path: impl AsRef<Path>, selection: &Selection) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        Ok(Self {
            name: path.display().to_string(),
            defines: selection.defines.clone(),
            model: Model::open(path, selection)?,
        })
    }

    /// Compiles a text. Messages and reports call it `name`.
    ///
    /// ```
    /// use quipu::{Design, Selection};
    ///
    /// let error = Design::parse("door", "DOOR = (open -> close DOOR).", &Selection::default()).err().unwrap();
    /// assert!(error.one_line().starts_with("door:1:"));
    /// ```
    pub fn parse(name: &str, text: &str, selection: &Selection) -> Result<Self, Diagnostic> {
        let model = Model::from_source(Source::new(name, text), selection)?;
        Ok(Self { name: name.into(), defines: selection.defines.clone(), model })
    }

    /// Likely mistakes in the model.
    pub fn warnings(&self) -> &[Diagnostic] {
        self.model.warnings()
    }

    /// Decides the questions. It fails only if one of them cannot be read.
    pub fn check(&self, questions: &Questions, options: &Options) -> Result<Report, Diagnostic> {
        Ok(self.decide(self.checks_to_decide(questions)?, options))
    }

    /// Counts every reachable state and transition, with the options' engine and within their limits.
    /// Where a loop shows that there are infinitely many, the error is [`Stopped::Unbounded`].
    ///
    /// ```
    /// use quipu::{Design, Options, Selection};
    ///
    /// let design = Design::parse("door", "DOOR = (open -> close -> DOOR).", &Selection::default())?;
    /// let found = design.explore(&Options::default())?;
    /// assert_eq!((found.states, found.transitions, found.deadlock), (2, 2, false));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explore(&self, options: &Options) -> Result<Exploration, Stopped> {
        let started = Instant::now();
        let network = self.model.unfolded().map_err(|_| Stopped::UnfoldingTooLarge)?.counted_network();
        let count = portfolio::explore(network, options)?;
        Ok(Exploration::new(&self.name, self.model.target(), count, options.spent + started.elapsed()))
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// The questions as the engines read them.
    pub(crate) fn checks(&self, questions: &Questions) -> Result<Vec<Question>, Diagnostic> {
        Self::read(self.model.unfolded()?, questions)
    }

    /// The same, but a coloured net is unfolded only for a question that names a colour: `decide` does the rest.
    pub(crate) fn checks_to_decide(&self, questions: &Questions) -> Result<Vec<Question>, Diagnostic> {
        match Self::read(&self.model, questions) {
            Ok(folded) if !self.model.is_coloured() || folded.iter().all(|one| one.warnings.is_empty()) => Ok(folded),
            Err(error) if !self.model.is_coloured() || self.model.unfolded().is_err() => Err(error),
            folded => self.checks(questions).or_else(|error| folded.or(Err(error))),
        }
    }

    fn read(model: &Model, questions: &Questions) -> Result<Vec<Question>, Diagnostic> {
        let read = if questions.no_fair_choice { Model::checks_without_fair_choice } else { Model::checks };
        let mut checks = read(model, &questions.files, &questions.properties)?;
        if !questions.only.is_empty() {
            let known: FxHashSet<_> =
                checks.iter().flat_map(|check| check.family.iter().chain([&check.name])).collect();
            if let Some(name) = questions.only.iter().find(|name| !known.contains(name)) {
                return Err(Diagnostic::error(format!("no check is named `{name}`"))
                    .hint("with a property file or -p, only the checks given there are run")
                    .suggest(name, known));
            }
            let wanted: FxHashSet<_> = questions.only.iter().collect();
            checks.retain(|check| check.family.iter().chain([&check.name]).any(|name| wanted.contains(name)));
        }
        Ok(checks)
    }

    pub(crate) fn decide(&self, checks: Vec<Question>, options: &Options) -> Report {
        let answered = if self.model.is_coloured() {
            super::coloured::decide(&self.model, checks, options)
        } else {
            let outcomes = portfolio::run(&checks, options);
            checks.into_iter().zip(outcomes).collect()
        };
        let answers = answered.into_iter().map(|(check, mut outcome)| {
            outcome.elapsed += options.spent;
            Answer { check, outcome, explanation: Vec::new() }
        });
        Report { model: self.name.clone(), target: self.model.target().into(), answers: answers.collect() }
    }
}

impl Report {
    /// Fills in each [`Answer::explanation`]: first what the property asks, then what a proof rests on.
    pub fn explain(&mut self) {
        for answer in self.answers.iter_mut().filter(|answer| answer.explanation.is_empty()) {
            answer.explanation.push(answer.check.meaning.clone());
            let certificate = answer.outcome.certificate.iter();
            answer.explanation.extend(certificate.flat_map(|certificate| explain(certificate, &answer.check.check())));
        }
    }
}
