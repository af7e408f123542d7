//! Reads a model of either kind, and the checks that are asked of it.

mod checks;
mod coloured;
mod declarations;
mod defines;
mod names;
mod observation;

use std::path::Path;
use std::sync::{Arc, Mutex};

use itertools::Itertools;

pub use coloured::{View, is_colour_blind};
pub use names::check_names;
pub use observation::Observation;

use crate::front::fsp::scope::Scope;
use crate::front::fsp::{Detail, Program};
use crate::front::net::{Net, Workflow};
use crate::front::property::{Environment, Statement, Symbols, Vocabulary, compile};
use crate::front::source::{Diagnostic, Source, read_bytes};
use crate::front::syntax::limits::with_deep_stack;
use crate::front::{pnml, spec};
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
    hidden: Option<Arc<Network>>,
    warnings: Vec<Diagnostic>,
    statements: Vec<Statement>,
    net: Option<Arc<Net>>,
    coloured: Option<Box<coloured::Coloured>>,
    names: Mutex<Names>,
}

/// Reading a property adds to these.
struct Names {
    scope: Scope,
    /// A net's is made when first needed: the contest's formulas do without.
    vocabulary: Option<Vocabulary>,
}

impl Model {
    /// Reads a net in PNML, a `.spec` file or FSP. The text decides, unless the name does.
    pub fn open(path: impl AsRef<Path>, selection: &Selection) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        if ["pnml", "tapn", "xml"].iter().any(|extension| has_extension(path, extension)) {
            return Self::of_pnml(&path.display().to_string(), &pnml::decode(&read_bytes(path)?), selection);
        }
        if has_extension(path, "spec") {
            return Self::of_net(spec::read(&Source::read(path)?)?, selection);
        }
        Self::from_source(Source::read(path)?, selection)
    }

    /// Compiles a text: PNML if it is XML, a `.spec` file if it begins with `vars`, and otherwise FSP.
    pub fn from_source(source: Source, selection: &Selection) -> Result<Self, Diagnostic> {
        if source.text().trim_start().starts_with('<') {
            return Self::of_pnml(source.name(), source.text(), selection);
        }
        if spec::is_spec(&source) {
            return Self::of_net(spec::read(&source)?, selection);
        }
        with_deep_stack(|| Self::of_processes(&source, selection))
    }

    fn of_processes(source: &Source, selection: &Selection) -> Result<Self, Diagnostic> {
        let mut scope = Scope::default();
        let parsed = declarations::parse(source, &mut scope.labels)?;
        let (declarations, statements): (Vec<_>, Vec<_>) = parsed.into_iter().partition_map(|one| one);
        defines::read(&selection.defines, &mut scope)?;
        let program = Arc::new(Program::new(source.clone(), declarations, selection.target.clone(), &mut scope)?);
        let symbols = Symbols::new(&statements, &mut Environment::new(&mut scope))?;
        let mut target = compile(&program, Detail::default(), &symbols, &mut scope)?;
        defines::refuse_unknown(&selection.defines, &target.parameters, &scope)?;
        let (name, hidden) = (target.name.clone(), target.hidden.take().map(Arc::new));
        let vocabulary = Vocabulary::of_processes(program, target);
        let (network, vocabulary) = (vocabulary.network.clone(), Some(vocabulary));
        let warnings = std::mem::take(&mut scope.warnings);
        let names = Mutex::new(Names { scope, vocabulary });
        Ok(Self { target: name, network, hidden, warnings, statements, net: None, coloured: None, names })
    }

    fn of_pnml(file: &str, text: &str, selection: &Selection) -> Result<Self, Diagnostic> {
        match pnml::read(file, text, selection.target.as_deref())? {
            (named, Some(coloured)) => Self::of_coloured(coloured, named, selection),
            (net, None) => Self::of_net(net, selection),
        }
    }

    fn of_net(net: Net, selection: &Selection) -> Result<Self, Diagnostic> {
        let mut warnings = net.warnings.clone();
        if net.has_no_tokens() && !net.is_workflow_at_start() {
            warnings.push(no_tokens());
        }
        if let Some(target) = selection.target.as_ref().filter(|&target| *target != net.id) {
            return Err(Diagnostic::error(format!("-t {target}: this file has one model, and it has no name")));
        }
        let mut scope = Scope::default();
        scope.literal_names = true;
        defines::refuse_unknown(&selection.defines, &[], &scope)?;
        Ok(Self {
            target: net.id.clone(),
            network: net.network.clone(),
            hidden: None,
            warnings,
            statements: Vec::new(),
            net: Some(Arc::new(net)),
            coloured: None,
            names: Mutex::new(Names { scope, vocabulary: None }),
        })
    }

    /// A coloured net has none until it is [`Model::unfolded`].
    pub fn network(&self) -> &Arc<Network> {
        assert!(!self.is_coloured(), "a skeleton does not have the coloured net's states");
        &self.network
    }

    /// The network whose transitions LTSA counts: a target that is one process has its own hiding applied.
    pub fn counted_network(&self) -> &Arc<Network> {
        self.hidden.as_ref().unwrap_or(self.network())
    }

    /// The name of the process, the composite or the net.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Likely mistakes in the model. Those in a property come with its check.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The network that typed traces are followed in. A workflow net with no tokens starts as it does for `sound`.
    pub fn replayed_network(&self) -> Arc<Network> {
        let unmarked = self.net.as_ref().filter(|net| net.has_no_tokens() && net.folding.is_none());
        let workflow = unmarked.and_then(|net| Workflow::of(&net.network).ok());
        workflow.map_or(Arc::clone(self.network()), |workflow| Arc::new(workflow.started(&self.network)))
    }

    fn net_vocabulary(&self, scope: &mut Scope) -> Vocabulary {
        Vocabulary::of_net(self.net.as_ref().expect("processes have their vocabulary"), &mut scope.labels)
    }
}

fn no_tokens() -> Diagnostic {
    Diagnostic::warning("this net has no tokens").hint("give a place an <initialMarking>")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
