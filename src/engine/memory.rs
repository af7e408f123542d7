//! How much memory this process may have, and how much it holds.

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

/// For a system that does not say what it has.
const ASSUMED_TOTAL: u64 = 8 << 30;

/// Formulas and proofs are walked recursively. Only the pages that are touched take memory.
const STACK: usize = 16 << 20;
const SMALLEST_STACK: usize = 1 << 20;

/// What `ulimit -v` or `ulimit -d` allows. Stacks and other reservations count against it, used or not.
static ADDRESS_SPACE: LazyLock<Option<usize>> = LazyLock::new(|| {
    let limits = fs::read_to_string("/proc/self/limits").ok()?;
    let caps = ["Max address space", "Max data size"].map(|name| number_after(&limits, name));
    caps.into_iter().flatten().min()?.try_into().ok()
});

/// Half of the least that the machine, the control groups, Slurm and `ulimit` allow, in bytes.
pub fn default_memory() -> usize {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let machine = number_after(&read("/proc/meminfo"), "MemTotal:").map_or(ASSUMED_TOTAL, |kibibytes| kibibytes << 10);
    let groups = cgroup_limit(&read("/proc/self/cgroup"), Path::new("/sys/fs/cgroup"));
    let caps = [groups, slurm_limit(), address_space().map(|cap| cap as u64)];
    usize::try_from(caps.into_iter().flatten().fold(machine, u64::min) / 2).unwrap_or(usize::MAX / 2)
}

pub fn address_space() -> Option<usize> {
    *ADDRESS_SPACE
}

/// The stack for a thread that may be one of dozens.
pub fn stack_size() -> usize {
    address_space().map_or(STACK, |cap| (cap / 256).clamp(SMALLEST_STACK, STACK))
}

/// Whether the process can take `more` bytes and stay within `limit`. Under a cap on the address
/// space an allocation that fails ends the process, so a quarter of that is kept for what nobody announces.
pub fn fits(more: usize, limit: usize) -> bool {
    let (resident, reserved) =
        memory_stats::memory_stats().map_or((0, 0), |usage| (usage.physical_mem, usage.virtual_mem));
    resident.saturating_add(more) <= limit
        && address_space().is_none_or(|cap| reserved.saturating_add(more) <= cap / 4 * 3)
}

/// The bytes that this process holds, or 0 where the system does not say.
pub fn in_use() -> usize {
    memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem)
}

/// The most bytes that this process has held.
pub fn peak() -> Option<u64> {
    Some(number_after(&fs::read_to_string("/proc/self/status").ok()?, "VmHWM:")? << 10)
}

fn number_after(text: &str, prefix: &str) -> Option<u64> {
    text.split_once(prefix)?.1.split_whitespace().next()?.parse().ok()
}

/// The least limit of the groups that `membership` lists and of those above them, in either version of cgroups.
fn cgroup_limit(membership: &str, root: &Path) -> Option<u64> {
    let mut files = Vec::new();
    for line in membership.lines() {
        let Some((controllers, group)) = line.split_once(':').and_then(|(_, rest)| rest.split_once(':')) else {
            continue;
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            if controllers.is_empty() {
                files.extend(["memory.max", "memory.high"].map(|file| root.join(group).join(file)));
            } else if controllers.split(',').any(|name| name == "memory") {
                files.push(root.join("memory").join(group).join("memory.limit_in_bytes"));
            }
        }
    }
    files.iter().filter_map(|file| number_after(&fs::read_to_string(file).ok()?, "")).min()
}

/// Slurm can also enforce a job's limit without cgroups, by watching it. It writes 0 for a whole node.
fn slurm_limit() -> Option<u64> {
    let number = |name| env::var(name).ok()?.parse::<u64>().ok().filter(|&number| number > 0);
    let by_cores = || number("SLURM_MEM_PER_CPU")?.checked_mul(number("SLURM_CPUS_ON_NODE").unwrap_or(1));
    number("SLURM_MEM_PER_NODE").or_else(by_cores)?.checked_mul(1 << 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_on_the_way_to_the_root_applies() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("system.slice/memory.max", "900"),
            ("system.slice/job:1/memory.max", "max"),
            ("system.slice/job:1/step/memory.max", "2000"),
            ("user.slice/memory.high", "700"),
            ("memory/memory.limit_in_bytes", "5000"),
            ("memory/slurm/job_7/memory.limit_in_bytes", "300"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{limit}\n")).unwrap();
        }
        let limit = |membership| cgroup_limit(membership, root.path());
        assert_eq!(limit("0::/system.slice/job:1/step\n"), Some(900));
        assert_eq!(limit("0::/user.slice/run.scope\n"), Some(700));
        assert_eq!(limit("5:cpu:/user.slice\n4:memory:/slurm/job_7/step_0\n0::/\n"), Some(300));
        // A container sees its own group as the root.
        assert_eq!(limit("4:memory:/docker/1f3a\n"), Some(5000));
        assert_eq!(limit("0::/\n"), None);
    }
}
