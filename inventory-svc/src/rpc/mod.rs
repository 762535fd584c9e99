//! The gRPC handlers: parse, submit or read, convert.

mod convert;
mod operations;
mod parse;

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use tandem_proto::inventory::v1::{
    self as proto, batch_apply_request::operation::Operation, count_result,
    inventory_service_server::InventoryService, list_movements_request::Subject,
};
use tandem_shared::{
    Failure, Id, Item,
    access::Call,
    batcher::Lane,
    commit_loop::Writer,
    db::Database,
    feed::Feed,
    input,
    lookup::{Freshness, Lookup},
    page::{Listed, Page},
    server::{Answer, respond},
    telemetry::Telemetry,
};
use tonic::{Request, Status};

use crate::{
    domain::{Reservation, ReservationState, Stock, unknown_reservation, unknown_stock},
    store::{
        Command, CountOutcome, Inventory, Posted, Reply,
        listings::{self, StockFilter},
    },
};

pub struct InventoryApi {
    pub writer: Writer<Inventory>,
    pub database: Database,
    pub stocks: Arc<Lookup<Stock>>,
    pub reservations: Arc<Lookup<Reservation>>,
    pub feed: Arc<Feed<Posted>>,
    pub telemetry: Telemetry,
}

impl InventoryApi {
    async fn change_item<R>(
        &self,
        request: Request<R>,
        parse: fn(&Call, R) -> Result<Command, Failure>,
    ) -> Answer<proto::Stock> {
        let (call, request) = Call::open(request)?;
        match self
            .writer
            .submit(Lane::Callers, &call, parse(&call, request)?)
            .await?
        {
            Reply::Stock(stock) => respond(stock.as_ref().into()),
            _ => Err(Failure::internal().into()),
        }
    }

    async fn stock(&self, item: &Item, freshness: Freshness) -> Result<Arc<Stock>, Failure> {
        self.stocks
            .get(item.clone(), freshness)
            .await?
            .ok_or_else(|| unknown_stock(item))
    }

    async fn reservation(&self, id: &str) -> Result<Arc<Reservation>, Failure> {
        let found = self
            .reservations
            .get(parse::reservation_id(id)?, Freshness::current());
        found.await?.ok_or_else(|| unknown_reservation(id))
    }
}

#[tonic::async_trait]
impl InventoryService for InventoryApi {
    async fn get_stock(&self, request: Request<proto::GetStockRequest>) -> Answer<proto::Stock> {
        let request = request.into_inner();
        let item = Item::parse(&request.sku, &request.location)?;
        let freshness = Freshness::parse(request.max_staleness, request.min_version)?;
        respond(self.stock(&item, freshness).await?.as_ref().into())
    }

    async fn batch_get_stock(
        &self,
        request: Request<proto::BatchGetStockRequest>,
    ) -> Answer<proto::BatchGetStockResponse> {
        let request = request.into_inner();
        let items = input::each("items", &request.items, parse::item)?;
        let freshness = Freshness::parse(request.max_staleness, 0)?.warming_cache();
        let reads: Vec<_> = items
            .iter()
            .map(|item| self.stocks.get(item.clone(), freshness))
            .collect();
        let mut response = proto::BatchGetStockResponse::default();
        for (item, read) in items.iter().zip(reads) {
            match read.await? {
                Some(stock) => response.stocks.push(stock.as_ref().into()),
                None => response.missing.push(item.into()),
            }
        }
        respond(response)
    }

    async fn list_stock(
        &self,
        request: Request<proto::ListStockRequest>,
    ) -> Answer<proto::ListStockResponse> {
        let request = request.into_inner();
        let filter = StockFilter {
            sku_prefix: input::id_prefix("sku_prefix", &request.sku_prefix)?,
            location: request
                .location
                .as_deref()
                .map(input::location)
                .transpose()?,
        };
        let page = Page::parse(request.page_size, &request.page_token, ("stock", &filter))?;
        let (stocks, next_page_token) = listings::stock(&self.database, &filter, &page)
            .await?
            .convert();
        respond(proto::ListStockResponse {
            stocks,
            next_page_token,
        })
    }

    async fn set_stock(&self, request: Request<proto::SetStockRequest>) -> Answer<proto::Stock> {
        self.change_item(request, parse::set_stock).await
    }

    async fn batch_set_stock(
        &self,
        request: Request<proto::BatchSetStockRequest>,
    ) -> Answer<proto::BatchSetStockResponse> {
        let (call, request) = Call::open(request)?;
        let command = parse::batch_set_stock(&call, request)?;
        let Reply::Counts(results) = self.writer.submit(Lane::Callers, &call, command).await?
        else {
            return Err(Failure::internal().into());
        };
        let results = results.into_iter().map(|result| proto::CountResult {
            result: Some(match result {
                Ok((CountOutcome::Created, stock)) => {
                    count_result::Result::Created(stock.as_ref().into())
                }
                Ok((CountOutcome::Changed, stock)) => {
                    count_result::Result::Changed(stock.as_ref().into())
                }
                Ok((CountOutcome::Unchanged, stock)) => {
                    count_result::Result::Unchanged(stock.as_ref().into())
                }
                Err(failure) => count_result::Result::Failure(call.entry_failure(failure)),
            }),
        });
        respond(proto::BatchSetStockResponse {
            results: results.collect(),
        })
    }

    async fn adjust_stock(
        &self,
        request: Request<proto::AdjustStockRequest>,
    ) -> Answer<proto::Stock> {
        self.change_item(request, parse::adjust_stock).await
    }

    async fn reserve(&self, request: Request<proto::ReserveRequest>) -> Answer<proto::Reservation> {
        self.apply_one(request, Operation::Reserve).await
    }

    async fn release(&self, request: Request<proto::ReleaseRequest>) -> Answer<proto::Reservation> {
        self.apply_one(request, Operation::Release).await
    }

    async fn settle(&self, request: Request<proto::SettleRequest>) -> Answer<proto::Reservation> {
        self.apply_one(request, Operation::Settle).await
    }

    async fn batch_apply(
        &self,
        request: Request<proto::BatchApplyRequest>,
    ) -> Answer<proto::BatchApplyResponse> {
        let (call, request) = Call::open(request)?;
        respond(proto::BatchApplyResponse {
            results: self.apply_batch(&call, request).await?,
        })
    }

    async fn get_reservation(
        &self,
        request: Request<proto::GetReservationRequest>,
    ) -> Answer<proto::Reservation> {
        respond(
            self.reservation(&request.get_ref().reservation_id)
                .await?
                .as_ref()
                .into(),
        )
    }

    async fn list_reservations(
        &self,
        request: Request<proto::ListReservationsRequest>,
    ) -> Answer<proto::ListReservationsResponse> {
        let request = request.into_inner();
        let item = request
            .item
            .as_ref()
            .map(parse::item)
            .transpose()
            .map_err(|failure| failure.within("item"))?;
        let state = parse::reservation_state(request.state)?;
        let scope = ("reservations", &item, state, request.descending);
        let listed = match &item {
            Some(item) if state != Some(ReservationState::Refused) => {
                let page = Page::parse(request.page_size, &request.page_token, scope)?;
                match self.stocks.get(item.clone(), Freshness::current()).await? {
                    Some(stock) => listings::holders(&self.database, &stock, state, &page).await?,
                    None => Listed {
                        rows: Vec::new(),
                        next_page_token: String::new(),
                    },
                }
            }
            _ => {
                let mut page = Page::<Id>::parse(request.page_size, &request.page_token, scope)?;
                listings::reservations(
                    &self.database,
                    state,
                    item.as_ref(),
                    request.descending,
                    &mut page,
                )
                .await?
            }
        };
        let (reservations, next_page_token) = listed.convert();
        respond(proto::ListReservationsResponse {
            reservations,
            next_page_token,
        })
    }

    async fn list_movements(
        &self,
        request: Request<proto::ListMovementsRequest>,
    ) -> Answer<proto::ListMovementsResponse> {
        let proto::ListMovementsRequest {
            page_size,
            page_token,
            subject,
        } = request.into_inner();
        let listed = match subject.ok_or_else(|| {
            Failure::invalid("subject", "is required: an item or a reservation_id")
        })? {
            Subject::Item(item) => {
                let item = parse::item(&item).map_err(|failure| failure.within("item"))?;
                let page = Page::parse(page_size, &page_token, ("item movements", &item))?;
                let listed = listings::item_movements(&self.database, &item, &page).await?;
                // An item that exists has a first movement.
                if listed.rows.is_empty() && page.after.is_none() {
                    return Err(unknown_stock(&item).into());
                }
                listed
            }
            Subject::ReservationId(id) => {
                let page = Page::parse(page_size, &page_token, ("reservation movements", &id))?;
                listings::reservation_movements(
                    &self.database,
                    &*self.reservation(&id).await?,
                    &page,
                )
                .await?
            }
        };
        let (movements, next_page_token) = listed.convert();
        respond(proto::ListMovementsResponse {
            movements,
            next_page_token,
        })
    }

    type WatchMovementsStream = BoxStream<'static, Result<proto::WatchMovementsResponse, Status>>;

    async fn watch_movements(
        &self,
        request: Request<proto::WatchMovementsRequest>,
    ) -> Answer<Self::WatchMovementsStream> {
        let (call, request) = Call::open(request)?;
        let pages = Arc::clone(&self.feed)
            .watch(&call, &request.cursor, request.from_now)
            .await?;
        respond(Box::pin(pages.map(|page| {
            let page = page?;
            let movements = page.entries.iter().map(Into::into).collect();
            Ok(proto::WatchMovementsResponse {
                movements,
                cursor: page.cursor.clone(),
            })
        })))
    }
}
