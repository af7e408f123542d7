//! `quipu draw`.

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueEnum};
use itertools::{Itertools, chain};

use super::arguments::{LimitArguments, ModelArguments};
use super::files;
use super::session::Session;
use super::status::{Failure, Status};
use crate::Design;
use crate::front::source::Diagnostic;
use crate::output::draw::graph::{Graph, Usage};
use crate::output::draw::{dot, net, svg};
use crate::output::report::data::is_users;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Svg,
    /// For Graphviz
    Dot,
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Only the processes whose names contain this; repeatable
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// [default: dot for a file that ends in .dot or .gv, otherwise svg]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArguments,
}

pub fn run(arguments: Arguments, started: Instant) -> Result<Status, Failure> {
    files::vet(&arguments.output, std::slice::from_ref(&arguments.model.model))?;
    let extension =
        arguments.output.as_ref().and_then(|path| path.extension()).unwrap_or_default().to_ascii_lowercase();
    let format =
        arguments.format.unwrap_or(if extension == "dot" || extension == "gv" { Format::Dot } else { Format::Svg });
    let session = Session::new(&arguments.limits, started);
    let design = session.load(&arguments.model)?;
    let picture = session.within("drawing", move || draw(&design, &arguments.only, format))??;
    files::write_or_print(arguments.output.as_deref(), &picture)?;
    Ok(Status::Holds)
}

fn draw(design: &Design, only: &[String], format: Format) -> Result<String, Diagnostic> {
    let (network, title) = (design.model().unfolded()?.network(), design.model().target());
    let names = || network.automata().iter().filter(|automaton| is_users(automaton)).map(|automaton| &automaton.name);
    if let Some(part) = only.iter().find(|part| !names().any(|name| name.contains(*part))) {
        return Err(Diagnostic::error(format!("no process has `{part}` in its name")).suggest(part, names()));
    }
    let chosen = network
        .automaton_ids()
        .filter(|&id| is_users(network.automaton(id)))
        .filter(|&id| only.is_empty() || only.iter().any(|part| network.automaton(id).name.contains(part)));
    let counters = only.is_empty().then(|| net::graph(network, None)).filter(|graph| !graph.nodes.is_empty());
    let graphs = chain(chosen.map(|id| Graph::of_automaton(network, id, &Usage::default())), counters).collect_vec();
    if format == Format::Dot {
        return Ok(dot::text(title, &graphs));
    }
    match graphs.iter().find(|graph| graph.size() > svg::LARGEST_GRAPH) {
        None => Ok(svg::standalone(title, &graphs)),
        Some(Graph { title, nodes, edges }) => {
            let size = format!("{} nodes and {} edges", nodes.len(), edges.len());
            Err(Diagnostic::error(format!("`{title}` has {size}; an SVG has room for {} in all", svg::LARGEST_GRAPH))
                .hint(
                    "use --format dot with Graphviz, choose processes with --only, or make the model smaller with -D",
                ))
        }
    }
}
