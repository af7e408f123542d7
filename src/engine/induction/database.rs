//! The cubes that are taken to be unreachable, and which of them rest on which.

use std::ops::Range;

use smallvec::SmallVec;

use super::cube::Cube;
use crate::kernel::proof::induction::{CubeId, Invariant, Literal, LiteralId, Propagator, Space};
use crate::model::index_type;

index_type!(
    /// A [`Group`] of a database.
    GroupId
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Assumed, but not yet shown to be inductive.
    Open,
    /// No step leads into it from outside the groups that it uses.
    Inductive,
    /// It follows from the groups that it uses, without any step.
    Implied,
    Retracted,
}

/// Cubes that stand or fall together.
#[derive(Debug)]
pub struct Group {
    pub cubes: Range<usize>,
    pub status: Status,
    /// The cubes are all the images of the first under the symmetries.
    pub is_orbit: bool,
    pub uses: Vec<GroupId>,
    /// Those that have used it, now or in an earlier proof.
    users: Vec<GroupId>,
}

pub struct Database {
    pub propagator: Propagator,
    groups: Vec<Group>,
    /// By cube.
    owners: Vec<GroupId>,
    /// The cubes of one literal, which nothing watches.
    units: Vec<CubeId>,
}

impl std::ops::Index<GroupId> for Database {
    type Output = Group;

    fn index(&self, id: GroupId) -> &Group {
        &self.groups[id.index()]
    }
}

impl Database {
    pub fn new(space: &Space) -> Self {
        Self { propagator: Propagator::new(space), groups: Vec::new(), owners: Vec::new(), units: Vec::new() }
    }

    pub fn ids(&self) -> impl Iterator<Item = GroupId> + use<> {
        (0..self.groups.len()).map(GroupId::new)
    }

    pub fn owner(&self, cube: CubeId) -> GroupId {
        self.owners[cube.index()]
    }

    pub fn cube(&self, number: usize) -> Cube {
        self.propagator.cube(CubeId::new(number)).iter().map(|&id| self.propagator.literal(id).clone()).collect()
    }

    /// Stores a group, which has no effect until it is attached.
    pub fn store(&mut self, cubes: impl IntoIterator<Item = SmallVec<[LiteralId; 4]>>, is_orbit: bool) -> GroupId {
        let (id, first) = (GroupId::new(self.groups.len()), self.owners.len());
        for cube in cubes {
            let is_unit = cube.len() == 1;
            let cube = self.propagator.store(cube);
            self.owners.push(id);
            if is_unit {
                self.units.push(cube);
            }
        }
        let (cubes, uses, users) = (first..self.owners.len(), Vec::new(), Vec::new());
        self.groups.push(Group { cubes, status: Status::Open, is_orbit, uses, users });
        id
    }

    pub fn store_one(&mut self, cube: &[Literal]) -> GroupId {
        let ids = cube.iter().map(|literal| self.propagator.number(literal)).collect();
        self.store([ids], false)
    }

    /// Forbids the group's cubes, while nothing is assumed.
    pub fn attach(&mut self, id: GroupId) {
        for cube in self[id].cubes.clone() {
            assert!(self.propagator.attach(CubeId::new(cube)), "no cube has the start in it");
        }
        self.settle();
    }

    pub fn add(&mut self, cube: &[Literal]) -> GroupId {
        let id = self.store_one(cube);
        self.attach(id);
        id
    }

    pub fn settle(&mut self) {
        assert!(self.propagator.propagate().is_none(), "no cube has the start in it");
    }

    pub fn justify(&mut self, id: GroupId, status: Status, mut uses: Vec<GroupId>) {
        uses.sort_unstable();
        uses.dedup();
        uses.iter().for_each(|used| self.groups[used.index()].users.push(id));
        let group = &mut self.groups[id.index()];
        (group.status, group.uses) = (status, uses);
    }

    /// Takes back a group and what it implied, while nothing is assumed. Returns the groups that are open again.
    pub fn retract(&mut self, id: GroupId) -> Vec<GroupId> {
        let (mut pending, mut reopened) = (vec![id], Vec::new());
        while let Some(id) = pending.pop() {
            let group = &mut self.groups[id.index()];
            group.status = Status::Retracted;
            self.propagator.detach(group.cubes.clone());
            for user in std::mem::take(&mut group.users) {
                let group = &mut self.groups[user.index()];
                match group.status {
                    Status::Implied => pending.push(user),
                    Status::Inductive if group.uses.binary_search(&id).is_ok() => {
                        group.status = Status::Open;
                        reopened.push(user);
                    }
                    Status::Inductive | Status::Open | Status::Retracted => {}
                }
            }
        }
        let is_retracted = |cube: CubeId| self.groups[self.owners[cube.index()].index()].status == Status::Retracted;
        self.units.retain(|&unit| !is_retracted(unit));
        if self.propagator.trail().iter().any(|change| change.cause.is_some_and(is_retracted)) {
            // Another cube may imply the same, and was not looked at while it was known.
            self.propagator.undo(0);
            for &unit in &self.units {
                assert!(self.propagator.attach(unit), "no cube has the start in it");
            }
            self.settle();
        }
        reopened
    }

    /// The groups that these rest on, themselves first, breadth first. Each comes with the position of a user.
    pub fn cone(&self, roots: &[GroupId]) -> Vec<(GroupId, usize)> {
        let mut is_seen = vec![false; self.groups.len()];
        roots.iter().for_each(|root| is_seen[root.index()] = true);
        let mut cone: Vec<_> = roots.iter().copied().zip(0..).collect();
        let mut position = 0;
        while let Some(&(id, _)) = cone.get(position) {
            for &used in self[id].uses.iter().filter(|_| self[id].status != Status::Open) {
                if !std::mem::replace(&mut is_seen[used.index()], true) {
                    cone.push((used, position));
                }
            }
            position += 1;
        }
        cone
    }

    /// The cubes that these groups rest on, nearest first. None of them may be open.
    pub fn invariant(&self, space: &Space, roots: &[GroupId]) -> Invariant {
        let cone = self.cone(roots);
        let [cubes, mut implied] = [Status::Inductive, Status::Implied].map(|status| {
            let groups = cone.iter().map(|&(id, _)| &self[id]).filter(|group| group.status == status);
            groups.flat_map(|group| group.cubes.clone()).map(CubeId::new).collect::<Vec<_>>()
        });
        implied.sort_unstable();
        Invariant::new(space, &self.propagator, &cubes, &implied)
    }
}
