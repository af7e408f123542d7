//! Reading models and properties.

mod files;
mod properties;
mod protocols;
