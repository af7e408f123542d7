//! Expected answers, looked up by instance and check.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::instance::{Instance, MOST_INSTANCES};
use super::manifest::Entry;
use crate::front::source::Diagnostic;

#[derive(Default)]
pub struct Expected(FxHashMap<(Vec<PathBuf>, Vec<String>), BTreeMap<String, String>>);

impl Expected {
    pub fn add(&mut self, entries: &[Entry]) -> Result<(), Diagnostic> {
        entries.iter().try_for_each(|entry| self.add_one(entry))
    }

    fn add_one(&mut self, entry: &Entry) -> Result<(), Diagnostic> {
        let (Some(check), Some(answer)) = (&entry.check, &entry.answer) else { return Ok(()) };
        for instance in entry.instance.sweep().take(MOST_INSTANCES).flat_map(|instance| instance.sizes()) {
            let earlier = self.0.entry(instance.subject()).or_default().insert(check.clone(), answer.clone());
            if let Some(earlier) = earlier.filter(|earlier| earlier != answer) {
                return Err(entry.span.error(format!("an earlier row expects `{earlier}` of the same check")));
            }
        }
        Ok(())
    }

    /// The answers for an instance, by the name of the check.
    pub fn of(&self, instance: &Instance) -> BTreeMap<String, String> {
        self.0.get(&instance.subject()).cloned().unwrap_or_default()
    }
}
