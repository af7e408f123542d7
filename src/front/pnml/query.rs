//! Gives each contest formula the simplest query that means the same.

use rustc_hash::FxHashSet;

use super::formula::{Examination, Formula, Property};
use super::xml::Read;
use super::{Net, phrase};
use crate::front::Question;
use crate::model::{Bound, Condition, Ctl, Fairness, Ltl, LtlQuery, Paths, Query, Scenario};

pub(super) fn checks(properties: Vec<Property>, net: &Net, file: &str, text: &str) -> Read<Vec<Question>> {
    let mut ids = FxHashSet::default();
    if let Some(repeat) = properties.iter().find(|property| !ids.insert(&property.id)) {
        return Err(repeat.element.fault(format!("the id `{}` is used twice", repeat.id)));
    }
    let check = |Property { element, id, question }| {
        let is_ltl = names_ltl(examination(&id, &net.id)).or(names_ltl(file.rsplit('/').next().unwrap_or(file)));
        let query = match question {
            Examination::Maximum(objective) => {
                Query::Bound(Bound { scenario: Scenario::reaching(Condition::TRUE), objective, negated: false })
            }
            Examination::Truth(formula) => query(&formula, is_ltl == Some(true)).ok_or_else(|| {
                element.fault("this formula is neither CTL nor LTL").hint(
                    "CTL has a path quantifier around each temporal operator; LTL has one <all-paths>, around everything",
                )
            })?,
        };
        let mut warnings = Vec::new();
        if is_ltl.is_none()
            && matches!(&query, Query::Ctl(Ctl::Next(Paths::All, next)) if matches!(**next, Ctl::State(_)))
        {
            let warning = element.fault("this formula is read as CTL, so it is true if the net is stuck at once");
            warnings.push(warning.warning().hint("put `LTL` or `CTL` in its id").locate(file, text));
        }
        let text = phrase::property(&net.network, &query);
        Ok(Question { text, warnings, ..Question::new(id, net.network.clone(), query) })
    };
    properties.into_iter().map(check).collect()
}

/// A formula's id without the model's name, which the contest writes as `FAMILY-PT-SIZE`.
fn examination<'a>(id: &'a str, net: &str) -> &'a str {
    let after = |word| id.rsplit_once(word).map(|(_, rest)| rest);
    after("-PT-").or(after("-COL-")).or(id.strip_prefix(net).filter(|rest| rest.starts_with('-'))).unwrap_or(id)
}

/// Whether the last logic that the text names is LTL.
fn names_ltl(text: &str) -> Option<bool> {
    let (ltl, ctl) = (text.rfind("LTL"), text.rfind("CTL"));
    ltl.or(ctl).map(|_| ltl > ctl)
}

/// "On all paths, next p" is in both logics, and they differ on it at a deadlock.
fn query(formula: &Formula, prefers_ltl: bool) -> Option<Query> {
    let as_ltl = || {
        let Formula::Quantified(Paths::All, path) = formula else { return None };
        let formula = ltl(path)?;
        Some(Query::Ltl(LtlQuery { formula, fairness: Fairness::None, fair_choice: false, after_first_step: false }))
    };
    let as_ctl = || ctl(formula).map(Query::Ctl);
    if let Formula::Quantified(paths, path) = formula {
        match (paths, &**path) {
            (Paths::All, Formula::Always(inner)) if let Formula::State(condition) = &**inner => {
                return Some(Query::always(condition.clone()));
            }
            (Paths::Some, Formula::Eventually(inner)) if let Formula::State(condition) = &**inner => {
                return Some(Query::Possibly(Scenario::reaching(condition.clone())));
            }
            _ => {}
        }
    }
    if prefers_ltl { as_ltl().or_else(as_ctl) } else { as_ctl().or_else(as_ltl) }
}

fn ltl(formula: &Formula) -> Option<Ltl> {
    let boxed = |inner| ltl(inner).map(Box::new);
    Some(match formula {
        Formula::State(condition) => Ltl::State(condition.clone()),
        Formula::Not(inner) => Ltl::Not(boxed(inner)?),
        Formula::All(parts) => Ltl::All(parts.iter().map(ltl).collect::<Option<_>>()?),
        Formula::Any(parts) => Ltl::Any(parts.iter().map(ltl).collect::<Option<_>>()?),
        Formula::Next(inner) => Ltl::Next(boxed(inner)?),
        Formula::Eventually(inner) => Ltl::Eventually(boxed(inner)?),
        Formula::Always(inner) => Ltl::Always(boxed(inner)?),
        Formula::Until(before, reach) => Ltl::Until(boxed(before)?, boxed(reach)?),
        Formula::Quantified(..) => return None,
    })
}

fn ctl(formula: &Formula) -> Option<Ctl> {
    let boxed = |inner| ctl(inner).map(Box::new);
    Some(match formula {
        Formula::State(condition) => Ctl::State(condition.clone()),
        Formula::Not(inner) => Ctl::Not(boxed(inner)?),
        Formula::All(parts) => Ctl::All(parts.iter().map(ctl).collect::<Option<_>>()?),
        Formula::Any(parts) => Ctl::Any(parts.iter().map(ctl).collect::<Option<_>>()?),
        Formula::Quantified(paths, path) => match &**path {
            Formula::Next(inner) => Ctl::Next(*paths, boxed(inner)?),
            Formula::Eventually(inner) => Ctl::Eventually(*paths, boxed(inner)?),
            Formula::Always(inner) => Ctl::Always(*paths, boxed(inner)?),
            Formula::Until(before, reach) => Ctl::Until(*paths, boxed(before)?, boxed(reach)?),
            state => ctl(state)?,
        },
        Formula::Next(_) | Formula::Eventually(_) | Formula::Always(_) | Formula::Until(..) => return None,
    })
}
