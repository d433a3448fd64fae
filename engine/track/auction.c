/* Bertsekas's auction algorithm. */
#include "track/auction.h"

/* Every bid raises a price by this much at least, and no price passes 1 by more, so it ends. */
#define LEAST_RAISE 0.001F

void qnet_bidder_consider(QnetBidder *bidder, guint lot, float gain)
{
    int worst = 0;

    for (int i = 1; i < QNET_N_CHOICES; i++)
        if (bidder->choices[i].gain < bidder->choices[worst].gain)
            worst = i;
    if (gain > bidder->choices[worst].gain) {
        bidder->choices[worst].lot = lot;
        bidder->choices[worst].gain = gain;
    }
}

/* Buys the most profitable lot, if any is, at the most that it is worth. Returns who lost it. */
static guint bid(QnetBidder *bidders, guint index, QnetLot *lots)
{
    QnetBidder *const bidder = &bidders[index];
    QnetLot *best = NULL;
    float best_profit = 0, next_profit = 0;

    for (int i = 0; i < QNET_N_CHOICES; i++) {
        if (bidder->choices[i].gain <= 0)
            continue;

        QnetLot *const lot = &lots[bidder->choices[i].lot];
        const float profit = bidder->choices[i].gain - lot->price;
        next_profit = MAX(next_profit, MIN(profit, best_profit));
        if (profit > best_profit) {
            best_profit = profit;
            best = lot;
        }
    }
    bidder->won = best != NULL;
    if (!best)
        return QNET_NOBODY;

    const guint outbid = best->owner;
    *best = (QnetLot){index, best->price + best_profit - next_profit + LEAST_RAISE};
    return outbid;
}

void qnet_auction_hold(QnetBidder *bidders, guint n_bidders, QnetLot *lots, guint n_lots)
{
    for (guint i = 0; i < n_lots; i++)
        lots[i] = (QnetLot){QNET_NOBODY, 0};
    for (guint i = 0; i < n_bidders; i++)
        for (guint next = i; next != QNET_NOBODY;)
            next = bid(bidders, next, lots);
}
