//! Variables and channels as the user wrote them. Engines see only the places that they become.

use super::Linear;

#[derive(Clone, Debug)]
pub struct Variable {
    /// With its indices.
    pub name: String,
    pub value: Linear,
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    pub messages: Vec<String>,
    pub contents: Contents,
}

/// How to read a channel's messages from a marking.
#[derive(Clone, Debug)]
pub enum Contents {
    /// For each cell from the oldest, the number of its message from 1, or 0 if it is empty.
    Queue(Vec<Linear>),
    /// How many there are of each message.
    Bag(Vec<Linear>),
}
