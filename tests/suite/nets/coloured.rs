//! Coloured nets, against an interpreter that tries every binding in every marking.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use quipu::{Design, Options, Questions, Selection, Value};

use super::files::{answer, run};
use super::global::{self, global_truths};
use super::random::{agree, questions, seeded};
use super::reference::{Graph, Ids, tag};
use crate::support::Scratch;

/// The classes of each place's tokens. Class 0 is an enumeration, and class 1 a range of numbers from 1.
const SORTS: [&[usize]; 4] = [&[0], &[0, 1], &[], &[1]];
/// The class of each variable.
const VARIABLES: [usize; 4] = [0, 0, 1, 1];

#[derive(Clone, Copy, Debug)]
enum Colour {
    Constant(usize),
    /// The first or the second variable of the class, with -1 for its predecessor or 1 for its successor.
    Variable(usize, isize),
    All,
}

/// A weight, and a colour for each class. A negative weight is subtracted from the tuples before it.
type Tuple = (i64, [Colour; 2]);
type Comparison = (&'static str, usize, Colour, Colour);

#[derive(Clone, Debug)]
struct Transition {
    /// The connective, and what it joins.
    guard: (&'static str, Vec<Comparison>),
    inputs: Vec<(usize, Vec<Tuple>)>,
    outputs: Vec<(usize, Vec<Tuple>)>,
}

#[derive(Clone, Debug)]
struct Net {
    sizes: [usize; 2],
    initial: Vec<Vec<Tuple>>,
    transitions: Vec<Transition>,
}

fn operator(name: &str, operands: impl IntoIterator<Item = String>) -> String {
    tag(name, operands.into_iter().map(|operand| tag("subterm", operand)).join(""))
}

fn label(name: &str, structure: String) -> String {
    tag(name, tag("structure", structure))
}

impl Net {
    fn colour(&self, class: usize, colour: Colour) -> String {
        match colour {
            Colour::Constant(value) if class == 0 => {
                format!("<useroperator declaration='a{}'/>", value % self.sizes[0])
            }
            Colour::Constant(value) => format!(
                "<finiteintrangeconstant value='{}'><finiteintrange start='1' end='{}'/></finiteintrangeconstant>",
                1 + value % self.sizes[1],
                self.sizes[1]
            ),
            Colour::Variable(which, 0) => format!("<variable refvariable='v{}'/>", 2 * class + which),
            Colour::Variable(which, shift) => operator(
                if shift > 0 { "successor" } else { "predecessor" },
                [self.colour(class, Colour::Variable(which, 0))],
            ),
            Colour::All => format!("<all><usersort declaration='C{class}'/></all>"),
        }
    }

    fn bag(&self, place: usize, tuples: &[Tuple]) -> String {
        let term = |&(weight, colours): &Tuple| {
            let token = match SORTS[place] {
                [] => "<dotconstant/>".into(),
                &[class] => self.colour(class, colours[class]),
                classes => operator("tuple", classes.iter().map(|&class| self.colour(class, colours[class]))),
            };
            operator(
                "numberof",
                [format!("<numberconstant value='{}'><positive/></numberconstant>", weight.abs()), token],
            )
        };
        let join = |left, tuple: &Tuple| operator(if tuple.0 < 0 { "subtract" } else { "add" }, [left, term(tuple)]);
        tuples[1..].iter().fold(term(&tuples[0]), join)
    }

    fn pnml(&self) -> String {
        let mut body = String::new();
        for (place, (sort, initial)) in ["C0", "Pair", "Dot", "C1"].iter().zip(&self.initial).enumerate() {
            let marking =
                if initial.is_empty() { String::new() } else { label("hlinitialMarking", self.bag(place, initial)) };
            let sort = label("type", format!("<usersort declaration='{sort}'/>"));
            body += &format!("<place id='{}'>{sort}{marking}</place>\n", PLACES[place]);
        }
        for (transition, id) in self.transitions.iter().zip(TRANSITIONS) {
            let compare = |&(how, class, left, right): &Comparison| {
                operator(how, [left, right].map(|side| self.colour(class, side)))
            };
            let (connective, comparisons) = &transition.guard;
            let guard = match comparisons.len() {
                0 => String::new(),
                1 => label("condition", compare(&comparisons[0])),
                _ => label("condition", operator(connective, comparisons.iter().map(compare))),
            };
            body += &format!("<transition id='{id}'>{guard}</transition>\n");
            let inputs = transition.inputs.iter().map(|arc| (PLACES[arc.0], id, arc));
            for (source, target, (place, tuples)) in
                inputs.chain(transition.outputs.iter().map(|arc| (id, PLACES[arc.0], arc)))
            {
                body += &format!(
                    "<arc source='{source}' target='{target}'>{}</arc>\n",
                    label("hlinscription", self.bag(*place, tuples))
                );
            }
        }
        let constants =
            (0..self.sizes[0]).map(|colour| format!("<feconstant id='a{colour}' name='{colour}'/>")).join("");
        let variable =
            |(number, class)| format!("<variabledecl id='v{number}'><usersort declaration='C{class}'/></variabledecl>");
        let declarations = format!(
            "<namedsort id='Pair'><productsort><usersort declaration='C0'/><usersort declaration='C1'/></productsort></namedsort>
             <namedsort id='C0'><cyclicenumeration>{constants}</cyclicenumeration></namedsort><namedsort id='Dot'><dot/></namedsort>
             <namedsort id='C1'><finiteintrange start='1' end='{}'/></namedsort>{}",
            self.sizes[1],
            VARIABLES.iter().enumerate().map(variable).join("")
        );
        format!("<pnml><net id='n'>{body}{}</net></pnml>", label("declaration", tag("declarations", declarations)))
    }

    /// A marking has room for every pair of colours in each place.
    fn room(&self) -> usize {
        self.sizes[0] * self.sizes[1]
    }

    fn colours(&self, class: usize, colour: Colour, binding: &[usize]) -> Vec<usize> {
        let size = self.sizes[class];
        match colour {
            Colour::Constant(value) => vec![value % size],
            Colour::Variable(which, shift) => {
                vec![(binding[2 * class + which] + size).wrapping_add_signed(shift) % size]
            }
            Colour::All => (0..size).collect(),
        }
    }

    fn tokens(&self, arcs: &[(usize, Vec<Tuple>)], binding: &[usize]) -> Vec<i64> {
        let mut marking = vec![0; SORTS.len() * self.room()];
        for (place, tuples) in arcs {
            let mut bag = vec![0; self.room()];
            for &(weight, colours) in tuples {
                let of = |class| {
                    if SORTS[*place].contains(&class) { self.colours(class, colours[class], binding) } else { vec![0] }
                };
                for (first, second) in of(0).into_iter().cartesian_product(of(1)) {
                    let count = &mut bag[first + self.sizes[0] * second];
                    *count = (*count + weight).max(0);
                }
            }
            marking[place * self.room()..].iter_mut().zip(bag).for_each(|(tokens, more)| *tokens += more);
        }
        marking
    }

    fn allows(&self, (connective, comparisons): &(&str, Vec<Comparison>), binding: &[usize]) -> bool {
        let mut truths = comparisons.iter().map(|&(how, class, left, right)| {
            let (left, right) = (self.colours(class, left, binding), self.colours(class, right, binding));
            [left == right, left != right, left < right, left >= right]
                [ORDERS.iter().position(|&one| one == how).unwrap()]
        });
        if *connective == "and" || comparisons.is_empty() {
            truths.all(|truth| truth)
        } else {
            truths.any(|truth| truth)
        }
    }

    fn graph(&self) -> Option<Graph> {
        let mut bindings = Vec::new();
        for (number, transition) in self.transitions.iter().enumerate() {
            let text = Self { transitions: vec![transition.clone()], ..self.clone() }.pnml();
            let size = |(variable, &class): (usize, &usize)| {
                if text.contains(&format!("refvariable='v{variable}'")) { self.sizes[class] } else { 1 }
            };
            for binding in VARIABLES.iter().enumerate().map(|one| 0..size(one)).multi_cartesian_product() {
                if self.allows(&transition.guard, &binding) {
                    bindings.push((
                        number,
                        self.tokens(&transition.inputs, &binding),
                        self.tokens(&transition.outputs, &binding),
                    ));
                }
            }
        }
        Graph::new(self.tokens(&self.initial.iter().cloned().enumerate().collect_vec(), &[]), |marking| {
            let enabled = bindings
                .iter()
                .filter(|(_, taken, _)| taken.iter().zip(marking).all(|(taken, tokens)| taken <= tokens));
            let after = |taken: &[i64], given: &[i64]| {
                (0..marking.len()).map(|at| marking[at] - taken[at] + given[at]).collect()
            };
            enabled.map(|(number, taken, given)| (*number, after(taken, given))).collect()
        })
    }
}

/// Some are what an unfolding would call the colours of others.
const PLACES: [&str; 4] = ["p", "q", "q.0", "nothing"];
const TRANSITIONS: [&str; 3] = ["t", "t.1", "u"];
const ORDERS: [&str; 4] = ["equality", "inequality", "lessthan", "greaterthanorequal"];

/// With `is_rich` false there are no successors or subtractions, so that colours can often be merged.
fn nets(is_rich: bool) -> impl Strategy<Value = Net> {
    let constant = || (0..4usize).prop_map(Colour::Constant);
    let shifts: &[isize] = if is_rich { &[0, 0, 0, 1, -1] } else { &[0] };
    let variable = move || (0..2usize, select(shifts)).prop_map(|(which, shift)| Colour::Variable(which, shift));
    let colour = move || prop_oneof![12 => variable(), 2 => constant(), 1 => Just(Colour::All)];
    let tuple = move |weights: &'static [i64]| (select(weights), [colour(), colour()]);
    let more = move || vec(tuple(if is_rich { &[1, -1] } else { &[1] }), 0..2);
    let bag = move || {
        (tuple(&[1, 1, 1, 1, 1, 2]), prop_oneof![4 => Just(Vec::new()), 1 => more()])
            .prop_map(|(first, more)| [vec![first], more].concat())
    };
    let right = if is_rich { prop_oneof![constant(), variable()].boxed() } else { constant().boxed() };
    let guard = (select(&["and", "or"][..]), vec((select(&ORDERS[..]), 0..2usize, variable(), right), 0..3));
    let transition = (guard, vec((0..4usize, bag()), 1..3), vec((0..4usize, bag()), 0..3));
    let transition = transition.prop_map(|(guard, inputs, outputs)| Transition { guard, inputs, outputs });
    let ground = move || prop_oneof![2 => constant(), 1 => Just(Colour::All)];
    ([2..5usize, 1..4usize], vec(vec((1..2i64, [ground(), ground()]), 0..3), 4), vec(transition, 3))
        .prop_map(|(sizes, initial, transitions)| Net { sizes, initial, transitions })
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn random_coloured_nets_agree_with_the_reference(net in prop_oneof![nets(true), nets(false)], asked in questions(4, 3)) {
        if let Some(mut graph) = net.graph() {
            let (text, options) = (net.pnml(), Options::default().jobs(1));
            let design = Design::parse("net", &text, &Selection::default()).unwrap();
            let found = design.explore(&options).unwrap();
            let expected = [graph.markings.len(), graph.steps.concat().len()].map(|count| count.to_string());
            prop_assert_eq!([found.states.to_string(), found.transitions.to_string()], expected);
            let most = graph.markings.iter().map(|marking| marking[1]).max().unwrap();
            let report = design.check(&Questions::of(["max tokens(p[1])"]), &options).unwrap();
            prop_assert_eq!(report.answer("max tokens(p[1])").unwrap().value(), Some(Value::Exact(most.into())));
            for marking in &mut graph.markings {
                *marking = marking.chunks(net.room()).map(|colours| colours.iter().sum()).collect();
            }
            agree(&text, &Ids(PLACES.map(String::from).into(), TRANSITIONS.map(String::from).into()), &graph, &asked);
            global::agree(&text, &global_truths(&graph, 3));
        }
    }
}

/// `t` turns each token of `p` into a pair in `q`, with any number.
fn pairs(sizes: [usize; 2], shift: isize) -> Net {
    let arc = |place, shift| vec![(place, vec![(1, [Colour::Variable(0, shift); 2])])];
    let transition = Transition { guard: ("and", Vec::new()), inputs: arc(0, 0), outputs: arc(1, shift) };
    Net { sizes, initial: vec![vec![(1, [Colour::All; 2])], vec![], vec![], vec![]], transitions: vec![transition] }
}

#[test]
fn traces_and_properties_use_the_coloured_names() {
    let text = pairs([3, 2], 0).pnml().replace("q.0", "r");
    assert_eq!(run(&text, "check", &["-p", "possibly tokens(q[2][1]) == 1"]).records()[0]["trace"], "t.2.1");
    assert_eq!(answer(&text, "max tokens(q[0])"), "1");
    assert_eq!(answer(&text, "max count(t)"), "3");
    assert!(!run(&text, "check", &["-p", "deadlock_free"]).records()[0]["trace"].contains('~'));
}

#[test]
fn colours_that_nothing_tells_apart_are_merged() {
    let scratch = Scratch::with("net.pnml", pairs([500, 100_000], 0).pnml());
    let row = scratch
        .quipu(&["check", "net.pnml", "-p", "possibly tokens(q) == 2", "--format", "csv"])
        .exits(0)
        .records()
        .remove(0);
    assert!(row["trace"].contains("t.0~499.1~100000"), "{row:?}");
    scratch.quipu(&["replay", "net.pnml", "--trace", &row["trace"]]).exits(0);
}

#[test]
fn past_the_size_limit_the_skeleton_still_answers() {
    let mut net = pairs([100, 100_000], 1);
    net.initial[1] = vec![(1, [Colour::All; 2])];
    let scratch = Scratch::with("net.pnml", net.pnml());
    scratch
        .quipu(&["check", "net.pnml", "-p", "always tokens(q) <= 10000100", "--engine", "flow", "--certificates", "c"])
        .exits(0);
    scratch.shell("quipu verify net.pnml c/*.json").exits(0);
    scratch.quipu(&["check", "net.pnml", "-p", "one_safe"]).exits(1);
    scratch.quipu(&["check", "net.pnml", "-p", "possibly tokens(p) == 0"]).exits(3).prints("past the limit");
}

#[test]
fn what_is_amiss_in_a_coloured_net_is_named() {
    let text = pairs([3, 2], 1).pnml();
    for (old, new, cause) in [
        ("refvariable='v2'", "refvariable='v1'", "not of their place's sort"),
        ("refvariable='v2'", "refvariable='w'", "no variable has the id `w`"),
        ("<dot/>", "<integer/>", "<integer>"),
        ("successor", "cardinality", "<cardinality>"),
        ("<arc source='p'", "<arc type='inhibitor' source='p'", "inhibitor"),
        ("<dot/>", "<usersort declaration='Dot'/>", "defined by itself"),
    ] {
        run(text.replace(old, new), "check", &[]).exits(2).says(cause).says("net.pnml:");
    }
}
