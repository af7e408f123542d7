//! The groups of arguments that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use crate::engine::flow::{Refinement, Settings};
use crate::front::load::Selection;
use crate::front::source::Diagnostic;
use crate::output::{export, report};
use crate::portfolio::{Engine, Options};
use crate::{Design, Questions};

/// Which model, and which instance of it.
#[derive(Args, Clone)]
pub struct ModelArguments {
    /// An FSP model (.lts, .fsp) or a Petri net (.pnml)
    pub model: PathBuf,
    /// The FSP process or composite [default: the last composite, or all processes in parallel]
    #[arg(short, long, value_name = "NAME")]
    pub target: Option<String>,
    /// Override a constant, or a parameter of the target
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    pub defines: Vec<(String, String)>,
}

impl ModelArguments {
    pub fn open(&self) -> Result<Design, Diagnostic> {
        Design::open(&self.model, &self.selection())
    }

    pub fn selection(&self) -> Selection {
        Selection { target: self.target.clone(), defines: self.defines.clone() }
    }
}

/// Which checks.
#[derive(Args, Clone)]
pub struct PropertyArguments {
    /// Files of checks (.checks), or the Model Checking Contest's formulas (.xml)
    #[arg(value_name = "PROPERTY_FILE")]
    pub files: Vec<PathBuf>,
    /// A property or a bound, named by its text; repeatable
    #[arg(short = 'p', long = "property", value_name = "TEXT", allow_hyphen_values = true)]
    pub properties: Vec<String>,
    /// Only the checks with this name; repeatable
    #[arg(long, value_name = "NAME")]
    pub only: Vec<String>,
    /// Judge FSP's `assert` on every run, without LTSA's assumption of fair choice
    #[arg(long)]
    pub no_fair_choice: bool,
}

impl PropertyArguments {
    pub fn questions(&self) -> Questions {
        let Self { files, properties, only, no_fair_choice } = self.clone();
        Questions { files, properties, only, no_fair_choice }
    }
}

/// Which refinements the flow engine uses.
#[derive(Args, Clone)]
pub struct RefinementArguments {
    /// Switch off refinements, for research; that can only turn a verdict into `unknown`
    #[arg(long, value_enum, value_name = "REFINEMENT", value_delimiter = ',')]
    without: Vec<Refinement>,
}

impl ValueEnum for Refinement {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(match self {
            Self::Connectivity => "A cycle carries flow only if the run reaches it",
            Self::Traps => "A set of states that can never be emptied is not empty",
            Self::Guards => "An event happens only if something has enabled it",
            Self::Order => "A few processes that conflict are composed",
            Self::Cuts => "The run is cut at the first or last occurrence of an event",
            Self::Divisibility => "Counts are whole numbers",
        }))
    }
}

impl RefinementArguments {
    pub fn settings(&self) -> Settings {
        Settings { without: self.without.clone() }
    }
}

/// How much time, memory and how many threads.
#[derive(Args, Clone)]
#[command(next_help_heading = "Limits")]
pub struct LimitArguments {
    /// Wall-clock limit for a whole run, reading the model included
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds, allow_negative_numbers = true)]
    pub timeout: Duration,
    /// Memory limit [default: half of what the machine, a cgroup, Slurm or ulimit allows]
    #[arg(long, value_name = "MIB")]
    pub memory: Option<NonZeroUsize>,
    /// Number of threads [default: all cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

impl LimitArguments {
    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            timeout: self.timeout,
            memory: self.memory.map_or(defaults.memory, |mib| mib.get().saturating_mul(1 << 20)),
            jobs: self.jobs.map_or(defaults.jobs, |jobs| jobs.get().min(MOST_THREADS)),
            ..defaults
        }
    }
}

/// More than any machine has cores for.
const MOST_THREADS: usize = 1024;

/// Over thirty years, and still safe to add to an instant.
const MOST_SECONDS: f64 = 1e9;

/// Reads `NAME=VALUE`.
pub fn definition(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => Ok((name.into(), value.into())),
        _ => Err("expected NAME=VALUE, such as N=10"),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.strip_suffix('s').unwrap_or(text).parse::<f64>() {
        Ok(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(MOST_SECONDS))),
        _ => Err("expected a number of seconds above 0, such as 5 or 0.5"),
    }
}

/// Gives the variants of one of the library's enums their spellings and their help.
macro_rules! spell {
    ($type:ty { $($variant:ident => $name:literal, $help:literal;)* }) => {
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($name).help($help)),*
                })
            }
        }
    };
}

spell!(Engine {
    Auto => "auto", "Every engine; the first evidence settles a check";
    Flow => "flow", "Flow equations; nothing is proved by enumerating states";
    Reach => "reach", "State search; the solver is never called";
    Symbolic => "symbolic", "Decision diagrams, for finitely many states";
    Induction => "induction", "Inductive invariants, for safety properties";
    Dataflow => "dataflow", "Data-flow analysis, for safety and order properties";
});

spell!(crate::Criterion {
    Events => "events", "Every event";
    Arcs => "arcs", "Every arc of every process";
    States => "states", "Every local state, or every place of a net";
});

/// The formats but the contest's, which has lines only for checks and counts.
pub fn general_format() -> impl TypedValueParser<Value = report::Format> {
    PossibleValuesParser::new(["text", "csv", "json"]).try_map(|name| report::Format::from_str(&name, false))
}

spell!(report::Format {
    Text => "text", "For people";
    Csv => "csv", "One row per check";
    Json => "json", "Every detail, with the moves of each step";
    Mcc => "mcc", "The Model Checking Contest's result lines";
});

spell!(export::Format {
    Lp => "lp", "CPLEX LP";
    Mps => "mps", "Free MPS";
    Smt2 => "smt2", "SMT-LIB: one file for a check, with its disjunctions";
});
