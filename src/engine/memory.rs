//! How much memory there is, and how much is in use.

use std::fs;

/// For a system that does not say what it has.
const ASSUMED_TOTAL: u64 = 8 << 30;

/// Half of the machine's memory, of its container's or of the address space, in bytes.
pub fn default_memory() -> usize {
    let number_after = |path, prefix| -> Option<u64> {
        fs::read_to_string(path).ok()?.split_once(prefix)?.1.split_whitespace().next()?.parse().ok()
    };
    let machine = number_after("/proc/meminfo", "MemTotal:").map_or(ASSUMED_TOTAL, |kibibytes| kibibytes << 10);
    let container = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let caps = container.map(|path| (path, "")).into_iter().chain([("/proc/self/limits", "Max address space")]);
    let total = caps.filter_map(|(path, prefix)| number_after(path, prefix)).fold(machine, u64::min);
    usize::try_from(total / 2).unwrap_or(usize::MAX / 2)
}

/// The bytes that this process holds, or 0 where the system does not say.
pub fn in_use() -> usize {
    memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem)
}
