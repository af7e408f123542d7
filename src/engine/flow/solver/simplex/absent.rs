//! A build without HiGHS makes no linear program, so only propagation and clause learning decide.

use super::types::{LpColumn, LpRow, LpStatus};
use crate::engine::Budget;

pub enum Lp {}

impl Lp {
    pub fn new(_: Vec<LpColumn>, _: Vec<LpRow>) -> Option<Self> {
        None
    }

    pub fn extend(&mut self, _: Vec<LpColumn>, _: Vec<LpRow>) {
        match *self {}
    }

    pub fn update(&mut self, _: impl Iterator<Item = LpColumn>) {
        match *self {}
    }

    pub fn reset(&mut self) {
        match *self {}
    }

    pub fn solve(&mut self, _: usize, _: bool, _: &Budget) -> LpStatus {
        match *self {}
    }
}
