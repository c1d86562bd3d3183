/// The system's allocator keeps what each thread has freed for that thread, and a plan passes through several.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // It gives memory back only while it is in use, so with a delay an idle board would keep its peak all night.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    dagboard::main()
}
