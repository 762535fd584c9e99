//! Why a command failed, what to do next, and the exit code.

use std::{fmt::Display, io, path::Path, process::ExitCode};

use console::style;
use serde_json::json;
use tandem_client::{ErrorKind, Reason, SetupError};
use tonic::Code;

use crate::output::{self, Output, escape};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// A refusal, findings, or any other failure.
    Failed = 1,
    /// A bad command line or input file. Nothing was changed.
    Usage = 2,
    /// No verdict came, so the command may or may not have taken effect.
    Unreachable = 3,
    /// Ctrl-C. This code and the next are the ones that a shell reports for any program.
    Interrupted = 130,
    /// Whatever was reading the output has gone.
    ClosedPipe = 141,
}

/// Its message and hint are escaped when shown, so they may hold callers' text.
#[derive(Debug)]
pub struct Error {
    exit: Exit,
    message: String,
    details: Vec<String>,
    hint: Option<String>,
    call: Option<tandem_client::Error>,
}

impl Error {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self {
            exit,
            message: message.to_string(),
            details: Vec::new(),
            hint: None,
            call: None,
        }
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(Exit::Failed, message)
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub fn unreadable(path: &Path, cause: &io::Error) -> Self {
        Self::usage(format!("cannot read {}: {cause}", path.display()))
    }

    /// Says what to do next.
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// Lists the causes under the message, one a line.
    pub fn details(mut self, details: Vec<String>) -> Self {
        self.details = details;
        self
    }

    /// Adds to the hint.
    pub fn then(self, step: impl Display) -> Self {
        match self.hint.clone() {
            Some(first) => self.hint(format!("{first}; {step}")),
            None => self.hint(step),
        }
    }

    /// Says the same in the command line's terms.
    pub fn reworded(mut self, message: impl Display) -> Self {
        self.message = message.to_string();
        self
    }

    pub fn reason(&self) -> Option<Reason> {
        self.call.as_ref()?.reason()
    }

    pub fn exit(&self) -> Exit {
        self.exit
    }

    pub fn report(self, output: Output) -> ExitCode {
        match self.exit {
            Exit::ClosedPipe => {}
            _ if output.is_json() => self.report_as_json(),
            _ => {
                let label = style("error:").red().bold().for_stderr();
                output::to_stderr(format_args!("{label} {}", escape(&self.message)));
                for detail in &self.details {
                    output::to_stderr(format_args!("  {}", escape(detail)));
                }
                if let Some(hint) = &self.hint {
                    let label = style("hint:").cyan().bold().for_stderr();
                    output::to_stderr(format_args!("{label} {}", escape(hint)));
                }
            }
        }
        ExitCode::from(self.exit as u8)
    }

    fn report_as_json(&self) {
        let call = self.call.as_ref();
        let failure = call.and_then(tandem_client::Error::failure);
        let mut error = failure.map_or_else(|| json!({}), output::to_json);
        error["message"] = json!(self.message);
        error["hint"] = json!(self.hint);
        if !self.details.is_empty() {
            error["details"] = json!(self.details);
        }
        if let Some(request_id) = call.and_then(tandem_client::Error::request_id) {
            error["request_id"] = json!(request_id);
        }
        output::to_stderr(output::escape_json(&json!({ "error": error }).to_string()));
    }
}

impl From<tandem_client::Error> for Error {
    fn from(error: tandem_client::Error) -> Self {
        let exit = match error.kind() {
            ErrorKind::Unavailable => Exit::Unreachable,
            ErrorKind::InvalidArgument { .. } => Exit::Usage,
            _ if error.status().code() == Code::Unimplemented => Exit::Unreachable,
            _ => Exit::Failed,
        };
        Self {
            exit,
            message: match error.failure() {
                Some(failure) => format!("{error} ({})", failure.reason),
                None => error.to_string(),
            },
            details: Vec::new(),
            hint: Some(next_step(&error).to_owned()),
            call: Some(error),
        }
    }
}

impl From<SetupError> for Error {
    fn from(error: SetupError) -> Self {
        Self::usage(format!("{:#}", anyhow::Error::from(error)))
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast::<tandem_client::Error>() {
            Ok(call) => call.into(),
            Err(error) => Self::failed(format!("{error:#}")),
        }
    }
}

fn next_step(error: &tandem_client::Error) -> &'static str {
    let Some(reason) = error.reason() else {
        return if error.is_transient() {
            "start the services with `tandem dev`, or check the URL and the TLS options"
        } else {
            "check that --orders-url and --inventory-url each name that service"
        };
    };
    match reason {
        Reason::InvalidArgument => "--help describes each argument",
        Reason::UnknownStock => "`tandem stock list` shows the items; `tandem stock set` adds one",
        Reason::UnknownOrder => "`tandem order list` shows the orders",
        Reason::UnknownReservation => "`tandem reservation list` shows the reservations",
        Reason::UnknownReturn => "`tandem order get` shows the order's returns",
        Reason::RequestIdReused => "a different request needs an id or a reference of its own",
        Reason::StockExists => {
            "say what you expect with --expected-on-hand or --expected-version, or use --force"
        }
        Reason::VersionConflict => {
            "nothing was changed; the `get` and `history` commands show what happened"
        }
        Reason::CreationAborted => "no stock stays held: order again, with a new request id",
        Reason::OutOfStock => "`tandem stock get` shows what is available",
        Reason::InvalidState | Reason::ExceedsRemaining | Reason::ReservationReleased => {
            "`tandem order get` or `tandem reservation get` shows where it stands"
        }
        Reason::SelfReview => "ask someone else to review it",
        Reason::Forbidden => "use a token with the role that this needs",
        Reason::Unauthenticated => "give a valid token in TANDEM_TOKEN or --token-file",
        Reason::CursorAhead => "run `tandem audit`, then watch again without --cursor",
        Reason::Internal => "the service's log has the cause",
        Reason::Overloaded | Reason::DatabaseUnavailable | Reason::InventoryUnavailable => {
            "try again shortly"
        }
    }
}
