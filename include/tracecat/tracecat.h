/* The whole plugin API. */
#ifndef TRACECAT_TRACECAT_H
#define TRACECAT_TRACECAT_H

#include <tracecat/adapter.h>
#include <tracecat/cause.h>
#include <tracecat/export.h>
#include <tracecat/finding.h>
#include <tracecat/impl.h>
#include <tracecat/map.h>
#include <tracecat/replay.h>
#include <tracecat/text.h>
#include <tracecat/tree.h>

#endif
