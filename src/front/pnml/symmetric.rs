//! The markings, inscriptions and guards of PNML's symmetric nets.

use std::cmp::Ordering;

use itertools::{Itertools, izip};

use super::Node;
use super::parts::{ArcKind, Parts, unsupported};
use super::sorts::{Declarations, Sort, attribute, only, structure};
use super::xml::{Element, Read, Tree};
use crate::front::net::coloured::{Bag, Colour, ColouredNet, Guard, Place, Transition};
use crate::front::net::{NUMBER_LIMIT, Net};

/// Products of sums may be multiplied out to so many tuples in all.
const MOST_TUPLES: usize = 5_000_000;

struct Reader<'a, 'b> {
    declarations: Declarations<'a, 'b>,
    tuples: usize,
}

/// `named` has the net's nodes, and has shown that each arc joins a place and a transition.
pub(super) fn read(parts: &Parts, named: &Net) -> Read<ColouredNet> {
    let beside = |element: &Element, what: &str| Err(unsupported(element, format!("coloured nets with {what}")));
    if let Some((element, ..)) = parts.final_markings.iter().flatten().next() {
        return beside(element, "final markings");
    }
    if let Some(other) = parts.transitions.iter().find(|one| one.priority != parts.transitions[0].priority) {
        return beside(&other.node.element, "priorities");
    }
    let mut reader = Reader { declarations: Declarations::read(&parts.declarations)?, tuples: 0 };
    let (mut places, mut transitions) = (Vec::new(), Vec::new());
    for place in &parts.places {
        if place.capacity > 0 {
            return beside(&place.node.element, "capacities");
        }
        let classes =
            place.sort.as_ref().map_or(Ok(Sort::new()), |label| reader.declarations.sort(structure(label)?))?;
        let initial = reader.label(place.coloured_marking.as_deref(), place.initial, &classes, &place.node.element)?;
        if initial.variables().next().is_some() {
            return Err(place.node.element.fault("this place's initial marking has a variable"));
        }
        places.push(Place { classes, initial });
    }
    for transition in &parts.transitions {
        let guard =
            transition.guard.as_ref().map_or(Ok(Guard::All(Vec::new())), |label| reader.guard(structure(label)?))?;
        transitions.push(Transition { guard, inputs: Vec::new(), outputs: Vec::new() });
    }
    for arc in &parts.arcs {
        let (place, arcs) = match (arc.kind, named.nodes[&*arc.source], named.nodes[&*arc.target]) {
            (ArcKind::Normal, Node::Place(place), Node::Transition(event)) => {
                (place, &mut transitions[event.index()].inputs)
            }
            (ArcKind::Normal, Node::Transition(event), Node::Place(place)) => {
                (place, &mut transitions[event.index()].outputs)
            }
            _ => return beside(&arc.element, "inhibitor, read or reset arcs"),
        };
        let bag = reader.label(arc.inscription.as_deref(), arc.weight, &places[place.index()].classes, &arc.element)?;
        arcs.push((place.index(), bag));
    }
    Ok(ColouredNet { places, transitions, ..reader.declarations.net })
}

/// The terms inside an operator.
fn operands<'a, 'b>(tree: &'b Tree<'a>) -> Read<Vec<&'b Tree<'a>>> {
    tree.children.iter().map(|child| if child.element.name == "subterm" { only(child) } else { Ok(child) }).collect()
}

fn exactly<'a, 'b, const N: usize>(tree: &'b Tree<'a>) -> Read<[&'b Tree<'a>; N]> {
    let miscounted = |_| tree.element.fault(format!("<{}> needs {N} subterm(s)", tree.element.name));
    operands(tree)?.try_into().map_err(miscounted)
}

fn sum(mut bags: Vec<Bag>) -> Bag {
    if bags.len() == 1 { bags.remove(0) } else { Bag::Sum(bags) }
}

impl<'a> Reader<'a, '_> {
    /// The bag of a coloured label, or else so many plain tokens.
    fn label(&mut self, label: Option<&Tree<'a>>, plain: i64, sort: &Sort, owner: &Element) -> Read<Bag> {
        match label {
            Some(label) => match self.bag(structure(label)?)? {
                (found, bag) if found == *sort => Ok(bag),
                _ => Err(label.element.fault("these tokens are not of their place's sort")),
            },
            None if plain == 0 => Ok(Bag::Sum(Vec::new())),
            None if sort.is_empty() => Ok(Bag::Tuple(plain, Vec::new())),
            None => Err(owner.fault(format!("this <{}> does not give the colours of its tokens", owner.name))),
        }
    }

    fn bag(&mut self, tree: &Tree<'a>) -> Read<(Sort, Bag)> {
        let one = |sort: Sort, colours: Vec<Colour>| Ok((sort, Bag::Tuple(1, colours)));
        match tree.element.name {
            "dotconstant" => one(Vec::new(), Vec::new()),
            // TAPAAL's way to write the plain token.
            "useroperator"
                if attribute(tree, "declaration")? == "dot" && !self.declarations.constants.contains_key("dot") =>
            {
                one(Vec::new(), Vec::new())
            }
            "useroperator" => {
                let (class, colours) = self.declarations.constant(tree)?;
                let tuples = colours.iter().map(|&colour| Bag::Tuple(1, vec![Colour::Constant(colour)]));
                Ok((vec![*class], sum(tuples.collect())))
            }
            "booleanconstant" => {
                one(vec![self.declarations.booleans(tree)?], vec![Colour::Constant((tree.value()? == "true").into())])
            }
            "finiteintrangeconstant" => {
                let (class, first) = self.declarations.range(only(tree)?)?;
                let colour = u32::try_from(tree.element.integer(&tree.value()?)? - first).ok();
                let colour =
                    colour.filter(|&colour| (colour as usize) < self.declarations.net.classes[class].names.len());
                let colour = colour.ok_or_else(|| tree.element.fault("this number is outside its range"))?;
                one(vec![class], vec![Colour::Constant(colour)])
            }
            "variable" => {
                let (id, Declarations { variables, net, .. }) = (attribute(tree, "refvariable")?, &self.declarations);
                let unknown = || {
                    tree.element
                        .fault(format!("no variable has the id `{id}`"))
                        .suggest(&id, variables.keys().map(|id| &**id))
                };
                let components = variables.get(&id).ok_or_else(unknown)?.iter();
                let (sort, colours) = components.map(|&one| (net.variables[one], Colour::Variable(one, 0))).unzip();
                one(sort, colours)
            }
            "successor" | "predecessor" => {
                let Ok([(class, colour)]) = <[_; 1]>::try_from(self.token(exactly::<1>(tree)?[0])?) else {
                    return Err(tree.element.fault("only a single colour has a successor and a predecessor"));
                };
                let count = self.declarations.net.classes[class].names.len() as u32;
                let moved = |from: u32| (from + if tree.element.name == "successor" { 1 } else { count - 1 }) % count;
                one(
                    vec![class],
                    vec![match colour {
                        Colour::Constant(value) => Colour::Constant(moved(value)),
                        Colour::Variable(variable, shift) => Colour::Variable(variable, moved(shift)),
                        Colour::All => Colour::All,
                    }],
                )
            }
            "all" => {
                self.declarations.sort(only(tree)?).and_then(|sort| one(sort.clone(), vec![Colour::All; sort.len()]))
            }
            "empty" => Ok((self.declarations.sort(only(tree)?)?, Bag::Sum(Vec::new()))),
            "tuple" => {
                operands(tree)?.into_iter().try_fold((Sort::new(), Bag::Tuple(1, Vec::new())), |(sort, left), part| {
                    let (more, right) = self.bag(part)?;
                    Ok(([sort, more].concat(), self.product(&left, &right, tree)?))
                })
            }
            "numberof" | "scalarproduct" => {
                let operands = operands(tree)?;
                let (factor, rest) = match operands.split_first() {
                    Some((number, rest)) if number.element.name == "numberconstant" => {
                        (number.element.integer(&number.value()?)?, rest)
                    }
                    _ => (1, &operands[..]),
                };
                if factor < 0 {
                    return Err(tree.element.fault("a number of tokens cannot be negative"));
                }
                let (sort, bags) = self.of_one_sort(rest, tree)?;
                Ok((sort, self.product(&Bag::Tuple(factor, Vec::new()), &sum(bags), tree)?))
            }
            "add" => self.of_one_sort(&operands(tree)?, tree).map(|(sort, bags)| (sort, sum(bags))),
            "subtract" => {
                let (sort, mut bags) = self.of_one_sort(&operands(tree)?, tree)?;
                Ok((sort, Bag::Difference(bags.remove(0).into(), sum(bags).into())))
            }
            other => Err(unsupported(&tree.element, format!("high-level nets with terms of the kind <{other}>"))),
        }
    }

    /// There is at least one.
    fn of_one_sort(&mut self, terms: &[&Tree<'a>], parent: &Tree) -> Read<(Sort, Vec<Bag>)> {
        let (sorts, bags): (Vec<_>, Vec<_>) = terms.iter().map(|term| self.bag(term)).collect::<Read<_>>()?;
        let mixed = |_| parent.element.fault(format!("<{}> needs subterms of one sort", parent.element.name));
        Ok((sorts.into_iter().all_equal_value().map_err(mixed)?, bags))
    }

    fn product(&mut self, left: &Bag, right: &Bag, parent: &Tree) -> Read<Bag> {
        left.map(&mut |factor, first| {
            right.map(&mut |weight, second| {
                self.tuples += 1;
                if self.tuples > MOST_TUPLES || first.len() + second.len() > 64 {
                    return Err(parent
                        .element
                        .fault("the net's terms are past the limit of 5 million tuples of 64 components"));
                }
                let weight = factor.checked_mul(weight).filter(|&weight| weight <= NUMBER_LIMIT);
                Ok(Bag::Tuple(weight.ok_or_else(|| parent.element.too_large())?, [first, second].concat()))
            })
        })
    }

    /// Each component of a single token, with its class.
    fn token(&mut self, tree: &Tree<'a>) -> Read<Vec<(usize, Colour)>> {
        match self.bag(tree)? {
            (sort, Bag::Tuple(1, colours)) if !colours.contains(&Colour::All) => {
                Ok(sort.into_iter().zip(colours).collect())
            }
            _ => Err(tree.element.fault("expected a single colour, found a multiset")),
        }
    }

    fn guard(&mut self, tree: &Tree<'a>) -> Read<Guard> {
        let not = |guard| Guard::Not(Box::new(guard));
        let (order, is_negated) = match tree.element.name {
            "and" => return operands(tree)?.into_iter().map(|part| self.guard(part)).try_collect().map(Guard::All),
            "or" => return operands(tree)?.into_iter().map(|part| self.guard(part)).try_collect().map(Guard::Any),
            "not" => return self.guard(exactly::<1>(tree)?[0]).map(not),
            "imply" => {
                let [premise, conclusion] = exactly(tree)?;
                return Ok(Guard::Any(vec![not(self.guard(premise)?), self.guard(conclusion)?]));
            }
            "booleanconstant" | "variable" => {
                let booleans = self.declarations.booleans(tree)?;
                return match self.token(tree)?[..] {
                    [(class, truth)] if class == booleans => {
                        Ok(Guard::Compare(class, truth, Ordering::Equal, Colour::Constant(1)))
                    }
                    _ => Err(tree.element.fault("expected a condition, found a colour")),
                };
            }
            "equality" => (Ordering::Equal, false),
            "inequality" => (Ordering::Equal, true),
            "lessthan" => (Ordering::Less, false),
            "greaterthanorequal" => (Ordering::Less, true),
            "greaterthan" => (Ordering::Greater, false),
            "lessthanorequal" => (Ordering::Greater, true),
            other => {
                return Err(unsupported(&tree.element, format!("high-level nets with guards of the kind <{other}>")));
            }
        };
        let [left, right] = exactly(tree)?;
        let (left, right) = (self.token(left)?, self.token(right)?);
        if !left.iter().map(|one| one.0).eq(right.iter().map(|one| one.0))
            || (order != Ordering::Equal && left.len() != 1)
        {
            return Err(tree.element.fault("these cannot be compared: their sorts differ, or have no order"));
        }
        let each = izip!(left, right).map(|((class, left), (_, right))| Guard::Compare(class, left, order, right));
        Ok(if is_negated { not(Guard::All(each.collect())) } else { Guard::All(each.collect()) })
    }
}
