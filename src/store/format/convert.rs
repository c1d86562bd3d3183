//! Converting between stored types and working types, and declaring a stored type together with its conversions.

use crate::base::units::{Cost, Millis, Skew, Time};
use crate::board::logins::Percent;
use crate::board::{MissionIx, TaskIx};
use std::collections::BTreeMap;
use std::sync::Arc;

pub trait Load<Working> {
    fn load(self) -> Working;
}

pub trait Save<Working> {
    fn save(working: &Working) -> Self;
}

/// Declares stored types, each with `=` and the working type that it converts to and from.
/// A field marked `= default` may be absent.
macro_rules! stored {
    ($($(#[$attribute:meta])* $keyword:ident $name:ident = $working:ty { $($body:tt)* })*) => {$(
        $crate::store::format::convert::stored!(@one $(#[$attribute])* $keyword $name = $working { $($body)* });
    )*};
    (
        @one $(#[$attribute:meta])*
        struct $name:ident = $working:ty { $($field:ident: $type:ty $(= $default:ident)?,)* }
    ) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $(
                $(#[serde($default, skip_serializing_if = "crate::base::is_default")])?
                pub $field: $type,
            )*
        }

        impl Load<$working> for $name {
            fn load(self) -> $working {
                type Working = $working;
                Working { $($field: self.$field.load()),* }
            }
        }

        impl Save<$working> for $name {
            fn save(working: &$working) -> Self {
                type Working = $working;
                let Working { $($field),* } = working;
                Self { $($field: Save::save($field)),* }
            }
        }
    };
    (
        @one $(#[$attribute:meta])*
        enum $name:ident = $working:ty {
            $(
                $(#[$variant_attribute:meta])*
                $variant:ident $(($($item:ident: $item_type:ty),*))? $({ $($field:ident: $type:ty),* })?,
            )*
        }
    ) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        #[serde(deny_unknown_fields, rename_all = "snake_case")]
        pub enum $name {
            $($(#[$variant_attribute])* $variant $(($($item_type),*))? $({ $($field: $type),* })?,)*
        }

        impl Load<$working> for $name {
            fn load(self) -> $working {
                type Working = $working;
                match self {
                    $(
                        Self::$variant $(($($item),*))? $({ $($field),* })?
                            => Working::$variant $(($($item.load()),*))? $({ $($field: $field.load()),* })?,
                    )*
                }
            }
        }

        impl Save<$working> for $name {
            fn save(working: &$working) -> Self {
                type Working = $working;
                match working {
                    $(
                        Working::$variant $(($($item),*))? $({ $($field),* })?
                            => Self::$variant $(($(Save::save($item)),*))? $({ $($field: Save::save($field)),* })?,
                    )*
                }
            }
        }
    };
}

pub(crate) use stored;

macro_rules! stored_as_is {
    ($($type:ty),*) => {$(
        impl Load<$type> for $type {
            fn load(self) -> $type {
                self
            }
        }

        impl Save<$type> for $type {
            fn save(working: &$type) -> $type {
                working.clone()
            }
        }
    )*};
}

stored_as_is!(bool, i32, u32, u64, usize, String, uuid::Uuid, serde_json::Value, crate::output::json::Json);

macro_rules! stored_as_number {
    ($($working:ident: $number:ty),*) => {$(
        impl Load<$working> for $number {
            fn load(self) -> $working {
                $working(self)
            }
        }

        impl Save<$working> for $number {
            fn save(working: &$working) -> $number {
                working.0
            }
        }
    )*};
}

stored_as_number!(TaskIx: u32, MissionIx: u32, Time: u64, Millis: u64, Cost: u64, Skew: i64, Percent: u32);

impl<S: Load<W>, W> Load<Option<W>> for Option<S> {
    fn load(self) -> Option<W> {
        self.map(S::load)
    }
}

impl<S: Save<W>, W> Save<Option<W>> for Option<S> {
    fn save(working: &Option<W>) -> Self {
        working.as_ref().map(S::save)
    }
}

impl<S: Load<W>, W> Load<Vec<W>> for Vec<S> {
    fn load(self) -> Vec<W> {
        self.into_iter().map(S::load).collect()
    }
}

impl<S: Save<W>, W> Save<Vec<W>> for Vec<S> {
    fn save(working: &Vec<W>) -> Self {
        working.iter().map(S::save).collect()
    }
}

impl<S: Load<W>, W> Load<BTreeMap<String, W>> for BTreeMap<String, S> {
    fn load(self) -> BTreeMap<String, W> {
        self.into_iter().map(|(key, value)| (key, value.load())).collect()
    }
}

impl<S: Save<W>, W> Save<BTreeMap<String, W>> for BTreeMap<String, S> {
    fn save(working: &BTreeMap<String, W>) -> Self {
        working.iter().map(|(key, value)| (key.clone(), S::save(value))).collect()
    }
}

impl<S: Load<W>, W> Load<(W, String)> for (S, String) {
    fn load(self) -> (W, String) {
        (self.0.load(), self.1)
    }
}

impl<S: Save<W>, W> Save<(W, String)> for (S, String) {
    fn save(working: &(W, String)) -> Self {
        (S::save(&working.0), working.1.clone())
    }
}

impl<S: Load<W>, W> Load<Arc<W>> for S {
    fn load(self) -> Arc<W> {
        Arc::new(self.load())
    }
}

impl<S: Save<W>, W> Save<Arc<W>> for S {
    fn save(working: &Arc<W>) -> Self {
        <S as Save<W>>::save(working)
    }
}

impl<S: Load<W>, W> Load<Box<W>> for S {
    fn load(self) -> Box<W> {
        Box::new(self.load())
    }
}

impl<S: Save<W>, W> Save<Box<W>> for S {
    fn save(working: &Box<W>) -> Self {
        <S as Save<W>>::save(working)
    }
}
