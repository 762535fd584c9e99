//! The four shapes that a client's method can have. Each expects `Stub`, the generated client,
//! to be in scope, and a `connection` field.

/// Calls that are safe to repeat as they are.
macro_rules! calls {
    ($($(#[$doc:meta])* fn $name:ident($request:ty) -> $reply:ty;)*) => {$(
        $(#[$doc])*
        pub async fn $name(&self, request: $request) -> Result<$reply, $crate::Error> {
            let reply = self.connection.call(&request, $crate::methods::send!($name)).await?;
            Ok(reply.into_inner())
        }
    )*};
}

/// Calls that a `request_id` makes safe to repeat.
macro_rules! commands {
    ($($(#[$doc:meta])* fn $name:ident($request:ty) -> $reply:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// An empty `request_id` is filled in.
        pub async fn $name(&self, mut request: $request) -> Result<$reply, $crate::Error> {
            if request.request_id.is_empty() {
                request.request_id = $crate::new_request_id();
            }
            match self.connection.call(&request, $crate::methods::send!($name)).await {
                Ok(reply) => Ok(reply.into_inner()),
                Err(error) => Err(error.with_request_id(request.request_id)),
            }
        }
    )*};
}

macro_rules! listings {
    ($($(#[$doc:meta])* fn $name:ident($request:ty) -> $entries:ident: $entry:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// Each page is fetched when the stream reaches it.
        pub fn $name(&self, request: $request) -> $crate::Stream<$entry> {
            let connection = self.connection.clone();
            $crate::streams::listing(request.page_token.clone(), move |page_token| {
                let (connection, mut request) = (connection.clone(), request.clone());
                request.page_token = page_token;
                async move {
                    let page = connection.call(&request, $crate::methods::send!($name)).await?;
                    let page = page.into_inner();
                    Ok((page.$entries, page.next_page_token))
                }
            })
        }
    )*};
}

macro_rules! feeds {
    ($($(#[$doc:meta])* fn $name:ident($request:ty) -> $response:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, request: $request) -> $crate::Stream<$response> {
            $crate::streams::feed(
                self.connection.clone(),
                request,
                $crate::methods::send!($name),
                |request, response| {
                    request.cursor.clone_from(&response.cursor);
                    request.from_now = false;
                },
            )
        }
    )*};
}

macro_rules! send {
    ($name:ident) => {
        |channel, request| async move { Stub::new(channel).$name(request).await }
    };
}

pub(crate) use {calls, commands, feeds, listings, send};
