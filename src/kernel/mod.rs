//! What a certificate trusts, beside `model` and `front`. Nothing here searches or uses floating point.

pub mod encode;
pub mod explain;
pub mod ilp;
pub mod proof;
pub mod saved;
