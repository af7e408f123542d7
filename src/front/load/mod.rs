//! Reads a model of either kind, and the checks that are asked of it.

mod checks;
mod declarations;
mod defines;
mod names;

use std::path::Path;
use std::sync::{Arc, Mutex};

use itertools::{Either, Itertools};

pub use names::check_names;

use crate::front::fsp::scope::Scope;
use crate::front::fsp::{Detail, Program};
use crate::front::pnml::{self, Net, Node};
use crate::front::property::{Environment, Statement, Symbols, Vocabulary, compile};
use crate::front::source::{Diagnostic, Source, read_bytes};
use crate::front::syntax::limits::with_deep_stack;
use crate::model::Network;

/// Which instance of a model to take.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// An FSP process or composite, or the id of a net. By default, the last composite.
    pub target: Option<String>,
    /// New values for constants, or for parameters of the target, as names and expressions.
    pub defines: Vec<(String, String)>,
}

/// A compiled model, with all that properties need to speak of it.
pub struct Model {
    target: String,
    network: Arc<Network>,
    hidden: Option<Network>,
    warnings: Vec<Diagnostic>,
    statements: Vec<Statement>,
    net: Option<Net>,
    names: Mutex<Names>,
}

/// Reading a property adds to these.
struct Names {
    scope: Scope,
    /// A net's is made when first needed: the contest's formulas do without.
    vocabulary: Option<Vocabulary>,
}

impl Model {
    /// Reads a net if the name ends in `.pnml`, and otherwise FSP.
    pub fn open(path: impl AsRef<Path>, selection: &Selection) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        if has_extension(path, "pnml") {
            return Self::of_net(&path.display().to_string(), &pnml::decode(&read_bytes(path)?), selection);
        }
        Self::from_source(Source::read(path)?, selection)
    }

    /// Compiles a text: a net if it is XML, and otherwise FSP.
    pub fn from_source(source: Source, selection: &Selection) -> Result<Self, Diagnostic> {
        if source.text().trim_start().starts_with('<') {
            return Self::of_net(source.name(), source.text(), selection);
        }
        with_deep_stack(|| Self::of_processes(&source, selection))
    }

    fn of_processes(source: &Source, selection: &Selection) -> Result<Self, Diagnostic> {
        let mut scope = Scope::default();
        let parsed = declarations::parse(source, &mut scope.labels)?;
        let (declarations, statements): (Vec<_>, Vec<_>) = parsed.into_iter().partition_map(|one| one);
        defines::read(&selection.defines, &mut scope)?;
        scope.declare(&declarations)?;
        let symbols = Symbols::new(&statements, &mut Environment::new(&mut scope))?;
        let program = Arc::new(Program { source: source.clone(), declarations, wanted: selection.target.clone() });
        let mut target = compile(&program, Detail::default(), &symbols, &mut scope)?;
        defines::refuse_unknown(&selection.defines, &target.parameters, &scope)?;
        let (name, hidden) = (target.name.clone(), target.hidden.take());
        let vocabulary = Vocabulary::of_processes(program, target);
        let (network, vocabulary) = (vocabulary.network.clone(), Some(vocabulary));
        let warnings = std::mem::take(&mut scope.warnings);
        let names = Mutex::new(Names { scope, vocabulary });
        Ok(Self { target: name, network, hidden, warnings, statements, net: None, names })
    }

    fn of_net(file: &str, text: &str, selection: &Selection) -> Result<Self, Diagnostic> {
        let net = pnml::read(file, text, selection.target.as_deref())?;
        let mut scope = Scope::default();
        scope.literal_names = true;
        defines::refuse_unknown(&selection.defines, &[], &scope)?;
        Ok(Self {
            target: net.id.clone(),
            network: net.network.clone(),
            hidden: None,
            warnings: Vec::new(),
            statements: Vec::new(),
            net: Some(net),
            names: Mutex::new(Names { scope, vocabulary: None }),
        })
    }

    pub fn network(&self) -> &Arc<Network> {
        &self.network
    }

    /// The network whose transitions LTSA counts: a target that is one process has its own hiding applied.
    pub fn counted_network(&self) -> &Network {
        self.hidden.as_ref().unwrap_or(&self.network)
    }

    /// The name of the process, the composite or the net.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Likely mistakes in the model. Those in a property come with its check.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    fn net_vocabulary(&self, scope: &mut Scope) -> Vocabulary {
        let (events, places): (Vec<_>, Vec<_>) =
            self.net.iter().flat_map(Net::aliases).partition_map(|(name, node)| match node {
                Node::Transition(event) => Either::Left((name, event)),
                Node::Place(place) => Either::Right((name, place)),
            });
        Vocabulary::of_net(self.network.clone(), &events, &places, &mut scope.labels)
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
