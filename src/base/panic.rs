//! Containing the panics that sled raises on damaged files.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

static CONTAINING: AtomicUsize = AtomicUsize::new(0);

/// Runs `risky`, and returns its panic's message instead of printing it.
pub fn contain<T>(risky: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let is_sleds = panic.location().is_some_and(|place| place.file().contains("sled-"));
            if !is_sleds && CONTAINING.load(Ordering::Relaxed) == 0 {
                print(panic);
            }
        }));
    });
    CONTAINING.fetch_add(1, Ordering::Relaxed);
    let outcome = catch_unwind(AssertUnwindSafe(risky));
    CONTAINING.fetch_sub(1, Ordering::Relaxed);
    outcome.map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        crate::base::text::gist(message.unwrap_or("it could not be read"), 100)
    })
}
