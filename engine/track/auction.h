/* Pairs bidders with lots so that the sum of their gains is as large as it can be. */
#pragma once

#include <glib.h>

#define QNET_N_CHOICES 4 /* lots that one bidder competes for, which bounds the work in a crowd */
#define QNET_NOBODY G_MAXUINT

/* All zero is a bidder who wants nothing. */
typedef struct {
    struct {
        guint lot;
        float gain;
    } choices[QNET_N_CHOICES];
    gboolean won;
} QnetBidder;

typedef struct {
    guint owner; /* a bidder's index, or QNET_NOBODY */
    float price;
} QnetLot;

/* Keeps the lot if it is among the bidder's best. A gain is from 0, which is no use, to 1. */
void qnet_bidder_consider(QnetBidder *bidder, guint lot, float gain);

/* Sets each lot's `owner` and each bidder's `won`. The sum is within 0.001 a bidder of the best. */
void qnet_auction_hold(QnetBidder *bidders, guint n_bidders, QnetLot *lots, guint n_lots);
