//! The instances, the contest's answers, and the recorded results of verifypn.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Fallible;

/// The variants have the contest's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize)]
pub enum Examination {
    #[value(name = "cardinality")]
    ReachabilityCardinality,
    #[value(name = "fireability")]
    ReachabilityFireability,
    #[value(name = "deadlock")]
    ReachabilityDeadlock,
    #[value(name = "bounds")]
    UpperBounds,
    LTLCardinality,
    LTLFireability,
    CTLCardinality,
    CTLFireability,
    StateSpace,
}

impl Examination {
    pub const REACHABILITY: [Self; 4] =
        [Self::ReachabilityCardinality, Self::ReachabilityFireability, Self::ReachabilityDeadlock, Self::UpperBounds];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Half {
    Tuning,
    HeldOut,
}

#[derive(Deserialize)]
struct Instance {
    instance: String,
    family: String,
    states: String,
}

#[derive(Deserialize)]
struct Expected {
    instance: String,
    examination: Examination,
    formula_id: String,
    expected: String,
}

#[derive(Deserialize)]
pub struct Recorded {
    pub instance: String,
    pub examination: Examination,
    pub formulas: usize,
    pub answered: usize,
    pub cpu_seconds: f64,
}

pub struct Corpus {
    models: PathBuf,
    halves: BTreeMap<String, Half>,
    states: HashMap<String, f64>,
    answers: HashMap<(String, Examination), BTreeMap<String, String>>,
    pub recorded: Vec<Recorded>,
}

fn table<T: DeserializeOwned>(path: PathBuf) -> Fallible<Vec<T>> {
    let mut reader = csv::Reader::from_path(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    Ok(reader.deserialize().try_collect()?)
}

impl Corpus {
    /// Unpacks the models into `scratch`, unless they are there.
    pub fn open(folder: &Path, scratch: &Path) -> Fallible<Self> {
        let instances: Vec<Instance> = table(folder.join("instances.csv"))?;
        let families = instances.iter().map(|row| &row.family).sorted().dedup();
        let halves: HashMap<_, _> = families.zip([Half::Tuning, Half::HeldOut].into_iter().cycle()).collect();
        let mut answers = HashMap::<_, BTreeMap<_, _>>::new();
        for row in table::<Expected>(folder.join("expected.csv"))? {
            if !row.formula_id.starts_with("MAX_TOKEN") {
                answers.entry((row.instance, row.examination)).or_default().insert(row.formula_id, row.expected);
            }
        }
        let (models, partial) = (scratch.join("models"), scratch.join("unpacking"));
        if !models.exists() {
            fs::create_dir_all(&partial)?;
            if !Command::new("tar")
                .arg("-xf")
                .arg(folder.join("models.tar.xz"))
                .arg("-C")
                .arg(&partial)
                .status()?
                .success()
            {
                return Err("the models could not be unpacked".into());
            }
            fs::rename(partial, &models)?;
        }
        Ok(Self {
            models,
            halves: instances.iter().map(|row| (row.instance.clone(), halves[&row.family])).collect(),
            states: instances.iter().filter_map(|row| Some((row.instance.clone(), row.states.parse().ok()?))).collect(),
            answers,
            recorded: table(folder.join("verifypn.csv"))?,
        })
    }

    pub fn instances(&self) -> impl Iterator<Item = &str> + Clone {
        self.halves.keys().map(String::as_str)
    }

    pub fn half(&self, instance: &str) -> Half {
        self.halves[instance]
    }

    pub fn has_fewer_states(&self, instance: &str, limit: f64) -> bool {
        self.states.get(instance).is_some_and(|&states| states < limit)
    }

    pub fn folder(&self, instance: &str) -> PathBuf {
        self.models.join(instance)
    }

    /// By formula; `?` where the contest has no consensus.
    pub fn answers(&self, instance: &str, examination: Examination) -> BTreeMap<String, String> {
        self.answers.get(&(instance.into(), examination)).cloned().unwrap_or_default()
    }
}
