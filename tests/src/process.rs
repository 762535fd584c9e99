use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use rustix::process::{Pid, Signal, kill_process};

pub type Log = Arc<Mutex<Vec<String>>>;

/// A child process that does not outlive its test.
pub struct Process {
    child: Child,
    reader: JoinHandle<()>,
}

impl Process {
    pub fn spawn(mut command: Command, log: Log) -> Self {
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let reader = thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                log.lock().unwrap().push(line);
            }
        });
        Self { child, reader }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&mut self, signal: Signal) {
        // Once it has been reaped, its id may be another process's.
        assert_eq!(self.child.try_wait().unwrap(), None, "it has exited");
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Its status, once it has exited and all that it logged has been read.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().unwrap();
        status.filter(|_| self.reader.is_finished())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
