//! `each`: finds the group of copies that it names, and the properties that probably lack it.

use itertools::Itertools;

use super::describe::words;
use super::environment::{Bindings, Environment, Lowered};
use super::syntax::tree::{Each, IntervalEnd, Property, PropertyKind, SpecPattern};
use crate::front::source::Diagnostic;
use crate::model::{AutomatonId, Copies, Network, Query, Role};

/// The one automaton that `each` names.
pub fn group(each: &Each, network: &Network, bindings: &Bindings, env: &mut Environment) -> Lowered<AutomatonId> {
    let process = each.process.span.text();
    let mut prefixes = Vec::new();
    if let Some(pattern) = &each.prefix {
        prefixes.extend(env.expand(pattern, bindings)?.into_iter().map(|(label, _)| label));
    }
    let prefixes = prefixes.into_iter().map(|label| env.labels().text(label)).collect_vec();
    let is_named = |&id: &AutomatonId| {
        let automaton = network.automaton(id);
        let (prefix, title) = automaton.name.rsplit_once(':').unwrap_or(("", &automaton.name));
        automaton.role == Role::Process
            && title.split('(').next() == Some(process)
            && (each.prefix.is_none() || prefixes.iter().any(|given| given == prefix))
    };
    let span = &each.process.span;
    let name = |id| format!("`{}`", network.automaton(id).name);
    match network.automaton_ids().filter(is_named).collect_vec()[..] {
        [id] if network.automaton(id).copies == Copies::Many(0) => {
            Err(span.error(format!("`{process}` has no copies")))
        }
        [id] => Ok(id),
        [] => {
            let groups =
                network.automaton_ids().filter(|&id| !network.automaton(id).is_single()).take(4).map(name).join(", ");
            let error = span.error(format!("the target has no copies of `{process}`"));
            Err(if groups.is_empty() { error } else { error.hint(format!("it has copies of {groups}")) })
        }
        [first, second, ..] => {
            let error = span.error(format!(
                "`each` takes one group of copies, but this names {} and {}",
                name(first),
                name(second)
            ));
            Err(error.hint(
                "name one, as in `each a:P:`, or write a family: `check Fair[i:Id] = p[i].try leads to p[i].enter`",
            ))
        }
    }
}

/// A warning if a property pairs two events of one group, where any copy's second event answers another's first.
pub fn omitted(property: &Property, query: &Query, network: &Network) -> Option<Diagnostic> {
    let answer = match &property.kind {
        _ if property.each.is_some() => return None,
        PropertyKind::Pattern(SpecPattern::Response(_, answer), _) => answer,
        PropertyKind::Never(intervals) => match &intervals[..] {
            [_, last] if matches!(last.end, IntervalEnd::Forever(_)) => last.without.as_ref()?,
            _ => return None,
        },
        _ => return None,
    };
    let [.., request, waiting] = &query.scenarios().last()?.intervals[..] else { return None };
    let group = network.automata().iter().filter(|automaton| !automaton.is_single()).find(|automaton| {
        let has = |event| automaton.alphabet.binary_search(&event).is_ok();
        request.last.as_ref().is_some_and(|events| events.iter().any(has)) && waiting.without.iter().any(has)
    })?;
    let warning =
        answer.span.warning(format!("the `{}` of any copy of `{}` counts here", words(&answer.span), group.name));
    let process = group.name.split('(').next().filter(|name| !name.is_empty())?;
    Some(warning.hint(format!("to ask it of every single copy, begin with `each {process}:`")))
}
