//! The values given with `-D`.

use itertools::Itertools;

use crate::front::fsp::scope::{Bindings, Dynamic, Scope};
use crate::front::source::{Diagnostic, Source};
use crate::front::syntax::labels::Word;
use crate::front::syntax::{self, Builder, Rule};

/// Evaluates them, so that they replace what the model declares.
pub fn read(defines: &[(String, String)], scope: &mut Scope) -> Result<(), Diagnostic> {
    for (name, text) in defines {
        let source = Source::new(format!("-D {name}"), text);
        let node = syntax::parse(Rule::lone_value, &source)?;
        let expr = Builder::new(&source, &mut scope.labels).expression(&node.children[0])?;
        let value = scope.exactly(|scope| scope.value(&expr, &Bindings::new()));
        let value = value.map_err(|error| error.hint("a value is a whole number, or a label such as `'on`"))?;
        scope.overrides.insert(scope.labels.word(name), value);
    }
    Ok(())
}

pub fn refuse_unknown(defines: &[(String, String)], parameters: &[Word], scope: &Scope) -> Result<(), Diagnostic> {
    let open = scope.globals.dynamic.iter().filter(|(_, meaning)| matches!(meaning, Dynamic::Parameter(_)));
    let known = scope
        .globals
        .constants
        .keys()
        .chain(parameters)
        .chain(open.map(|(word, _)| word))
        .map(|&word| scope.labels.spelling(word));
    let known = known.sorted_unstable().dedup().collect_vec();
    let Some((name, _)) = defines.iter().find(|(name, _)| !known.contains(&name.as_str())) else { return Ok(()) };
    let choices = if known.is_empty() { "none".into() } else { crate::front::fsp::listed(known.iter().copied()) };
    Err(Diagnostic::error(format!("-D {name}: no constant or parameter of the target is called `{name}`"))
        .hint(format!("the model has {choices}"))
        .suggest(name, known))
}
