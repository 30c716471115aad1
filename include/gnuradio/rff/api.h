#pragma once

#define RFF_API __attribute__((visibility("default")))
