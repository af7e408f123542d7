//! The declarations of a symmetric net: its sorts, their constants, and its variables.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::parts::unsupported;
use super::xml::{Read, Tree};
use crate::front::net::coloured::{Class, ColouredNet};

const MOST_COLOURS: usize = 2_500_000;
const MOST_COMPONENTS: usize = 64;

/// The class of each component. A product of products is flat, and `dot` has no component.
pub(super) type Sort = Vec<usize>;

type ById<'a, T> = FxHashMap<Cow<'a, str>, T>;

#[derive(Default)]
pub(super) struct Declarations<'a, 'b> {
    /// With its classes and its variables.
    pub net: ColouredNet,
    /// Each with its class and its colours there: several for an element of a partition.
    pub constants: ById<'a, (usize, Vec<u32>)>,
    /// A variable of a product sort is one for each component.
    pub variables: ById<'a, Vec<usize>>,
    /// `None` while it is being read.
    sorts: ById<'a, Option<Sort>>,
    unread: ById<'a, &'b Tree<'a>>,
    ranges: FxHashMap<(i64, i64), usize>,
    booleans: Option<usize>,
    colours: usize,
    depth: usize,
}

pub(super) fn attribute<'a>(tree: &Tree<'a>, name: &str) -> Read<Cow<'a, str>> {
    tree.element.required(name, tree.element.attribute(name)?)
}

/// The one element inside.
pub(super) fn only<'a, 'b>(tree: &'b Tree<'a>) -> Read<&'b Tree<'a>> {
    let inside = tree.children.iter().exactly_one();
    inside.map_err(|_| tree.element.fault(format!("<{}> needs one element inside it", tree.element.name)))
}

/// What a label means. Its <text> is only for show.
pub(super) fn structure<'a, 'b>(label: &'b Tree<'a>) -> Read<&'b Tree<'a>> {
    let missing =
        || unsupported(&label.element, format!("coloured nets whose <{}> has no <structure>", label.element.name));
    only(label.child("structure").ok_or_else(missing)?)
}

impl<'a, 'b> Declarations<'a, 'b> {
    pub fn read(labels: &'b [Tree<'a>]) -> Read<Self> {
        let mut this = Self::default();
        let lists = labels.iter().filter(|label| label.child("structure").is_some()).map(structure);
        let all = lists.collect::<Read<Vec<_>>>()?.into_iter().flat_map(|list| &list.children).collect_vec();
        let of_kind = |kind: &'static str| all.iter().copied().filter(move |one| one.element.name == kind);
        let twice = |one: &Tree, id: &str| one.element.fault(format!("the id `{id}` is used twice"));
        if let Some(other) =
            all.iter().find(|one| !matches!(one.element.name, "namedsort" | "variabledecl" | "partition"))
        {
            return Err(unsupported(&other.element, format!("declarations of the kind <{}>", other.element.name)));
        }
        for named in of_kind("namedsort") {
            let id = attribute(named, "id")?;
            if this.unread.insert(id.clone(), only(named)?).is_some() {
                return Err(twice(named, &id));
            }
        }
        for named in of_kind("namedsort") {
            this.named_sort(named, attribute(named, "id")?)?;
        }
        for element in of_kind("partition")
            .flat_map(|partition| &partition.children)
            .filter(|one| one.element.name == "partitionelement")
        {
            let members =
                element.children.iter().map(|member| this.constant(member).cloned()).collect::<Read<Vec<_>>>()?;
            let class = members.iter().map(|member| member.0).all_equal_value();
            let class = class.map_err(|_| element.element.fault("a part needs constants of one sort"))?;
            let (id, colours) = (attribute(element, "id")?, members.into_iter().flat_map(|member| member.1).collect());
            if this.constants.insert(id.clone(), (class, colours)).is_some() {
                return Err(twice(element, &id));
            }
        }
        for variable in of_kind("variabledecl") {
            let (id, sort, first) = (attribute(variable, "id")?, this.sort(only(variable)?)?, this.net.variables.len());
            this.net.variables.extend(sort);
            if this.variables.insert(id.clone(), (first..this.net.variables.len()).collect()).is_some() {
                return Err(twice(variable, &id));
            }
        }
        Ok(this)
    }

    /// That of a <useroperator>.
    pub fn constant(&self, tree: &Tree<'a>) -> Read<&(usize, Vec<u32>)> {
        let id = attribute(tree, "declaration")?;
        let unknown = || {
            tree.element
                .fault(format!("no constant has the id `{id}`"))
                .suggest(&id, self.constants.keys().map(|id| &**id))
        };
        self.constants.get(&id).ok_or_else(unknown)
    }

    fn named_sort(&mut self, mention: &Tree<'a>, id: Cow<'a, str>) -> Read<Sort> {
        if let Some(definition) = self.unread.remove(&id) {
            self.sorts.insert(id.clone(), None);
            let sort = self.sort(definition)?;
            self.sorts.insert(id.clone(), Some(sort));
        }
        match self.sorts.get(&id) {
            Some(Some(sort)) => Ok(sort.clone()),
            Some(None) => Err(mention.element.fault(format!("the sort `{id}` is defined by itself"))),
            None => Err(mention
                .element
                .fault(format!("no sort has the id `{id}`"))
                .suggest(&id, self.sorts.keys().map(|id| &**id))),
        }
    }

    pub fn sort(&mut self, tree: &Tree<'a>) -> Read<Sort> {
        self.depth += 1;
        let too_large =
            || tree.element.fault("this sort is past the limit of 64 components or levels, or of 2^63 colours");
        if self.depth > MOST_COMPONENTS {
            return Err(too_large());
        }
        let sort = match tree.element.name {
            "dot" => Vec::new(),
            "usersort" => self.named_sort(tree, attribute(tree, "declaration")?)?,
            "productsort" => tree.children.iter().map(|part| self.sort(part)).flatten_ok().try_collect()?,
            "cyclicenumeration" | "finiteenumeration" => vec![self.enumeration(tree)?],
            "finiteintrange" => vec![self.range(tree)?.0],
            "bool" => vec![self.booleans(tree)?],
            other => {
                return Err(unsupported(&tree.element, format!("high-level nets with sorts of the kind <{other}>")));
            }
        };
        self.depth -= 1;
        let colours = sort
            .iter()
            .try_fold(1i64, |product, &class| product.checked_mul(self.net.classes[class].names.len() as i64));
        if sort.len() > MOST_COMPONENTS || colours.is_none() { Err(too_large()) } else { Ok(sort) }
    }

    /// A colour goes by its name, or else by its id, or else by its position.
    fn enumeration(&mut self, tree: &Tree<'a>) -> Read<usize> {
        let word = |text: &str| {
            text.replace(
                |letter: char| letter.is_whitespace() || letter.is_control() || ".~()^\"".contains(letter),
                "_",
            )
        };
        let (mut names, mut ids) = (Vec::new(), Vec::new());
        for (colour, constant) in (0..).zip(&tree.children) {
            let id = attribute(constant, "id")?;
            names.push(word(&constant.element.attribute("name")?.unwrap_or_default()));
            ids.push(word(&id));
            if self.constants.insert(id.clone(), (self.net.classes.len(), vec![colour])).is_some() {
                return Err(constant.element.fault(format!("the id `{id}` is used twice")));
            }
        }
        let usable =
            [names, ids].into_iter().find(|words| words.iter().all_unique() && !words.iter().any(String::is_empty));
        let names = usable.unwrap_or_else(|| (0..tree.children.len()).map(|colour| colour.to_string()).collect());
        self.class(tree, names.len(), names.into_iter())
    }

    /// The class, and the number of its first colour.
    pub fn range(&mut self, tree: &Tree<'a>) -> Read<(usize, i64)> {
        let end = |name| tree.element.integer(&attribute(tree, name)?);
        let (first, last) = (end("start")?, end("end")?);
        if !self.ranges.contains_key(&(first, last)) {
            let count = usize::try_from(last - first + 1).unwrap_or(0);
            let class = self.class(tree, count, (first..=last).map(|number| number.to_string()))?;
            self.ranges.insert((first, last), class);
        }
        Ok((self.ranges[&(first, last)], first))
    }

    pub fn booleans(&mut self, tree: &Tree<'a>) -> Read<usize> {
        let class = match self.booleans {
            Some(class) => class,
            None => self.class(tree, 2, ["false".into(), "true".into()].into_iter())?,
        };
        Ok(*self.booleans.insert(class))
    }

    fn class(&mut self, tree: &Tree, count: usize, names: impl Iterator<Item = String>) -> Read<usize> {
        self.colours = self.colours.saturating_add(count);
        if count == 0 {
            return Err(tree.element.fault("this sort has no colour"));
        }
        if self.colours > MOST_COLOURS {
            return Err(tree.element.fault("the net's sorts are past the limit of 2.5 million colours"));
        }
        self.net.classes.push(Class { names: names.collect(), sizes: vec![1; count] });
        Ok(self.net.classes.len() - 1)
    }
}
