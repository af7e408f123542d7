//! One model with its property files and options.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Parser;
use itertools::{Itertools, chain};

use super::values;

/// At a second each, this many runs take more than a week.
pub const MOST_INSTANCES: usize = 1_000_000;

// The options that say what is asked, on the command line or in a manifest's `options` column.
#[derive(Parser, Clone, Debug, Default, PartialEq, Eq, Hash)]
#[command(no_binary_name = true)]
pub struct Choices {
    /// The FSP process or composite [default: the last composite, or all processes in parallel]
    #[arg(short, long, value_name = "NAME")]
    pub target: Option<String>,
    /// Override a constant. Each value of N=2,10,100 or N=2..50 is a run; N=2.. grows until the first miss
    #[arg(short = 'D', value_name = "NAME=VALUES", value_parser = values::sweep)]
    pub defines: Vec<(String, String)>,
    /// A property or a bound, named by its text; repeatable
    #[arg(short = 'p', long = "property", value_name = "TEXT")]
    pub properties: Vec<String>,
    /// Only the checks with this name; repeatable
    #[arg(long, value_name = "NAME")]
    pub only: Vec<String>,
    /// Judge FSP's `assert` on every run, without LTSA's assumption of fair choice
    #[arg(long)]
    pub no_fair_choice: bool,
}

impl Choices {
    /// These choices, except where the command line makes others.
    pub fn overridden_by(&self, outer: &Self) -> Self {
        let either = |own: &Vec<String>, outer: &Vec<String>| if outer.is_empty() { own } else { outer }.clone();
        Self {
            target: outer.target.clone().or_else(|| self.target.clone()),
            defines: chain(&self.defines, &outer.defines).cloned().collect(),
            properties: either(&self.properties, &outer.properties),
            only: either(&self.only, if outer.properties.is_empty() { &outer.only } else { &outer.properties }),
            no_fair_choice: self.no_fair_choice || outer.no_fair_choice,
        }
    }

    /// Every combination of the values of `-D`, each with its names in order.
    pub fn sweep(&self) -> impl Iterator<Item = Self> {
        let latest: BTreeMap<_, _> = self.defines.iter().cloned().collect();
        let axes = latest.into_iter().map(|(name, values)| {
            values::expand(&values).take(MOST_INSTANCES + 1).unique().map(|value| (name.clone(), value)).collect_vec()
        });
        axes.multi_cartesian_product().map(|defines| Self { defines, ..self.clone() })
    }

    /// The arguments that say which instance of the model is meant, and how it is judged.
    pub fn instance_arguments(&self) -> Vec<String> {
        let target = self.target.iter().flat_map(|name| ["-t".to_owned(), name.clone()]);
        let defines = self.defines.iter().flat_map(|(name, value)| ["-D".to_owned(), format!("{name}={value}")]);
        chain![target, defines, self.no_fair_choice.then(|| "--no-fair-choice".to_owned())].collect()
    }

    pub fn arguments(&self) -> Vec<String> {
        let properties = self.properties.iter().map(|text| format!("--property={text}"));
        chain![self.instance_arguments(), properties, self.only.iter().map(|name| format!("--only={name}"))].collect()
    }
}

/// What one child process is asked, engine aside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub model: PathBuf,
    pub properties: Vec<PathBuf>,
    pub choices: Choices,
}

impl Instance {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        chain([&self.model], &self.properties)
    }

    /// One instance for each combination of the values of `-D`.
    pub fn sweep(&self) -> impl Iterator<Item = Self> {
        self.choices.sweep().map(|choices| Self { choices, ..self.clone() })
    }

    /// The position of each `-D` whose range has no end, with its sizes.
    pub fn growing(&self) -> impl Iterator<Item = (usize, Vec<i64>)> {
        let defines = self.choices.defines.iter().enumerate();
        defines.filter_map(|(position, (_, value))| Some((position, values::growing(value)?)))
    }

    /// One instance for each size if a constant grows, and otherwise just this one.
    pub fn sizes(&self) -> Vec<Self> {
        let Some((position, sizes)) = self.growing().next() else { return vec![self.clone()] };
        let sized = sizes.into_iter().map(|size| {
            let mut instance = self.clone();
            instance.choices.defines[position].1 = size.to_string();
            instance
        });
        sized.collect()
    }

    /// The same for all instances in which a check's name means the same question, however paths are spelt.
    pub fn subject(&self) -> (Vec<PathBuf>, Vec<String>) {
        let files = self.files().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
        (files.collect(), self.choices.instance_arguments())
    }
}
