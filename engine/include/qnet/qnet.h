/* libqnet: an int8 neural-network engine and face detector.
 * SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <qnet/calibration.h>
#include <qnet/common.h>
#include <qnet/cover.h>
#include <qnet/detector.h>
#include <qnet/face.h>
#include <qnet/frame.h>
#include <qnet/model.h>
#include <qnet/refiner.h>
#include <qnet/runner.h>
#include <qnet/search.h>
#include <qnet/tracker.h>
#include <qnet/visits.h>
#include <qnet/zoom.h>
