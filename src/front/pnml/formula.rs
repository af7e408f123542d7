//! The syntax of the contest's formula files.

use super::xml::{Cursor, Element, NUMBER_LIMIT, Read};
use super::{Net, Node};
use crate::model::{Condition, Linear, Paths};

/// A formula of CTL*, with each part that speaks of one state folded into a condition.
pub(super) enum Formula {
    State(Condition),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
    Quantified(Paths, Box<Formula>),
    Next(Box<Formula>),
    Eventually(Box<Formula>),
    Always(Box<Formula>),
    Until(Box<Formula>, Box<Formula>),
}

pub(super) enum Examination {
    Truth(Formula),
    Maximum(Linear),
}

pub(super) struct Property<'a> {
    pub element: Element<'a>,
    pub id: String,
    pub question: Examination,
}

pub(super) fn read<'a>(cursor: &mut Cursor<'a>, net: &Net) -> Read<Vec<Property<'a>>> {
    let root = cursor.root("property-set")?;
    let mut reader = Reader { cursor, net };
    let properties = reader.children(|reader, element| match element.name {
        "property" => reader.property(element),
        other => Err(element.fault(format!("expected <property>, found <{other}>"))),
    })?;
    cursor.finish()?;
    if properties.is_empty() { Err(root.fault("the file has no <property>")) } else { Ok(properties) }
}

pub(super) fn ids(cursor: &mut Cursor) -> Read<Vec<String>> {
    cursor.root("property-set")?;
    let mut ids = Vec::new();
    while cursor.child()?.is_some() {
        while let Some(part) = cursor.child()? {
            if part.name == "id" { ids.push(cursor.text(&part)?.into_owned()) } else { cursor.skip()? }
        }
    }
    Ok(ids)
}

struct Reader<'a, 'b> {
    cursor: &'b mut Cursor<'a>,
    net: &'b Net,
}

type Rule<'a, 'b, T> = fn(&mut Reader<'a, 'b>, Element<'a>) -> Read<T>;

impl<'a, 'b> Reader<'a, 'b> {
    fn children<T>(&mut self, rule: Rule<'a, 'b, T>) -> Read<Vec<T>> {
        let mut children = Vec::new();
        while let Some(child) = self.cursor.child()? {
            children.push(rule(self, child)?);
        }
        Ok(children)
    }

    fn operands<T, const N: usize>(&mut self, parent: Element, rule: Rule<'a, 'b, T>) -> Read<[T; N]> {
        self.children(rule)?.try_into().map_err(|found: Vec<T>| {
            parent.fault(format!("<{}> needs {N} element(s) inside it, but has {}", parent.name, found.len()))
        })
    }

    fn operand(&mut self, parent: Element) -> Read<Box<Formula>> {
        self.operands(parent, Self::formula).map(|[only]| Box::new(only))
    }

    fn property(&mut self, element: Element<'a>) -> Read<Property<'a>> {
        let (mut id, mut question) = (None, None);
        while let Some(part) = self.cursor.child()? {
            match part.name {
                "id" if id.is_none() => id = Some(self.cursor.text(&part)?.into_owned()),
                "formula" if question.is_none() => {
                    question = Some(self.operands(part, Self::question).map(|[only]| only)?)
                }
                "id" | "formula" => return Err(part.fault(format!("this property has a second <{}>", part.name))),
                _ => self.cursor.skip()?,
            }
        }
        let id = id.filter(|id| !id.is_empty()).ok_or_else(|| element.fault("this property has no <id>"))?;
        let question = question.ok_or_else(|| element.fault("this property has no <formula>"))?;
        Ok(Property { element, id, question })
    }

    fn question(&mut self, element: Element<'a>) -> Read<Examination> {
        match element.name {
            "place-bound" => self.tokens().map(|sum| Examination::Maximum(sum.normalised())),
            _ => self.formula(element).map(Examination::Truth),
        }
    }

    fn formula(&mut self, element: Element<'a>) -> Read<Formula> {
        Ok(match element.name {
            "all-paths" => Formula::Quantified(Paths::All, self.operand(element)?),
            "exists-path" => Formula::Quantified(Paths::Some, self.operand(element)?),
            "next" => Formula::Next(self.operand(element)?),
            "finally" => Formula::Eventually(self.operand(element)?),
            "globally" => Formula::Always(self.operand(element)?),
            "until" => match self.operands(element, |reader, side| Ok((side.name, reader.operand(side)?)))? {
                [("before", before), ("reach", reach)] | [("reach", reach), ("before", before)] => {
                    Formula::Until(before, reach)
                }
                _ => return Err(element.fault("<until> needs a <before> and a <reach>")),
            },
            "negation" => match self.operands(element, Self::formula)? {
                [Formula::State(condition)] => Formula::State(!condition),
                [other] => Formula::Not(Box::new(other)),
            },
            "conjunction" => join(self.children(Self::formula)?, Condition::all, Formula::All),
            "disjunction" => join(self.children(Self::formula)?, Condition::any, Formula::Any),
            _ => Formula::State(self.atom(element)?),
        })
    }

    fn atom(&mut self, element: Element<'a>) -> Read<Condition> {
        let comparison: fn(Linear) -> Condition = match element.name {
            "integer-le" => |excess| !Condition::at_least(excess, 1),
            "integer-lt" => |excess| !Condition::at_least(excess, 0),
            "integer-ge" => |excess| Condition::at_least(excess, 0),
            "integer-gt" => |excess| Condition::at_least(excess, 1),
            "integer-eq" => is_zero,
            "integer-ne" => |excess| !is_zero(excess),
            "is-fireable" => {
                let events = self.children(|reader, child| match reader.node(child)? {
                    Node::Transition(event) => Ok(event),
                    Node::Place(_) => Err(child.fault("expected a <transition> of the net")),
                })?;
                return Ok(if events.is_empty() {
                    Condition::FALSE
                } else {
                    Condition::Enabled(events.into_iter().collect())
                });
            }
            "deadlock" => return self.cursor.skip().map(|()| Condition::Stuck),
            "true" | "false" => return self.cursor.skip().map(|()| Condition::constant(element.name == "true")),
            other => return Err(element.fault(format!("<{other}> is not supported as a formula"))),
        };
        let [left, right] = self.operands(element, Self::sum)?;
        add(element, left, right.negated()).map(comparison)
    }

    fn sum(&mut self, element: Element<'a>) -> Read<Linear> {
        match element.name {
            "tokens-count" => self.tokens(),
            "integer-constant" => {
                Ok(Linear { constant: element.integer(&self.cursor.text(&element)?)?, ..Linear::default() })
            }
            "integer-sum" => {
                self.children(Self::sum)?.into_iter().try_fold(Linear::default(), |sum, term| add(element, sum, term))
            }
            "integer-difference" => {
                let [left, right] = self.operands(element, Self::sum)?;
                add(element, left, right.negated())
            }
            other => Err(element.fault(format!("<{other}> is not supported as a number"))),
        }
    }

    fn tokens(&mut self) -> Read<Linear> {
        let tokens = self.children(|reader, child| match reader.node(child)? {
            Node::Place(place) => Ok((place, 1)),
            Node::Transition(_) => Err(child.fault("expected a <place> of the net")),
        })?;
        Ok(Linear { tokens, ..Linear::default() })
    }

    /// The contest names nodes by id; a file that was written by hand may use their names.
    fn node(&mut self, element: Element<'a>) -> Read<Node> {
        let word = self.cursor.text(&element)?;
        let fits = |node: &Node| element.name == if matches!(node, Node::Place(_)) { "place" } else { "transition" };
        if let Some(&node) = self.net.nodes.get(&*word).filter(|node| fits(node)) {
            return Ok(node);
        }
        let known = || self.net.names().chain(self.net.aliases()).filter(|(_, node)| fits(node));
        known().find(|&(name, _)| name == word).map(|(_, node)| node).ok_or_else(|| {
            let fault = element.fault(format!("the net has no {} `{word}`", element.name));
            fault.suggest(&word, known().map(|(name, _)| name))
        })
    }
}

fn is_zero(excess: Linear) -> Condition {
    Condition::all([Condition::at_least(excess.clone(), 0), !Condition::at_least(excess, 1)])
}

fn add(element: Element, mut sum: Linear, term: Linear) -> Read<Linear> {
    sum.tokens.extend(term.tokens);
    sum.constant += term.constant;
    if sum.constant.abs() > NUMBER_LIMIT { Err(element.too_large()) } else { Ok(sum) }
}

fn join(
    parts: Vec<Formula>,
    of_states: fn(Vec<Condition>) -> Condition,
    mixed: fn(Vec<Formula>) -> Formula,
) -> Formula {
    if !parts.iter().all(|part| matches!(part, Formula::State(_))) {
        return mixed(parts);
    }
    let states = parts.into_iter().filter_map(|part| if let Formula::State(state) = part { Some(state) } else { None });
    Formula::State(of_states(states.collect()))
}
