//! Other programs, run under a time limit. None outlives this one.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use wait4::Wait4;

const POLL: Duration = Duration::from_millis(20);

/// What a program left behind.
pub struct Finished {
    pub status: ExitStatus,
    /// It was ended at the time limit.
    pub overran: bool,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
    /// In bytes. On Linux it is never less than what this process held when it started the other.
    pub peak: u64,
}

/// `None` if the flag was raised first.
pub fn run(command: &mut Command, limit: Duration, interrupt: &AtomicBool) -> io::Result<Option<Finished>> {
    // Ctrl-C must not reach a child, which would report its open checks as unknown.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    end_with_this_thread(command);
    let started = Instant::now();
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = (read_aside(child.stdout.take())?, read_aside(child.stderr.take())?);
    let (stdout, overran) = loop {
        match stdout.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) if interrupt.load(Ordering::Relaxed) || started.elapsed() > limit => {
                child.kill()?;
                break (String::new(), true);
            }
            Err(RecvTimeoutError::Timeout) => {}
            text => break (text.unwrap_or_default(), false),
        }
    };
    let usage = child.wait4()?;
    let elapsed = started.elapsed();
    let stderr = if overran { String::new() } else { stderr.recv().unwrap_or_default() };
    let finished = Finished { status: usage.status, overran, stdout, stderr, elapsed, peak: usage.rusage.maxrss };
    Ok(Some(finished).filter(|_| !interrupt.load(Ordering::Relaxed)))
}

/// Sends all of a pipe's text once it is closed.
fn read_aside(pipe: Option<impl Read + Send + 'static>) -> io::Result<mpsc::Receiver<String>> {
    let (mut pipe, (sender, receiver)) = (pipe.expect("it was piped"), mpsc::channel());
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        if pipe.read_to_end(&mut bytes).is_ok() {
            let _ = sender.send(String::from_utf8_lossy(&bytes).into_owned());
        }
    })?;
    Ok(receiver)
}

/// Has the kernel kill the child when the thread that starts it ends, even by SIGKILL.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
fn end_with_this_thread(command: &mut Command) {
    let parent = std::process::id();
    // SAFETY: between fork and exec the closure makes two system calls, and allocates nothing.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, move || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            if std::os::unix::process::parent_id() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
        });
    }
}
