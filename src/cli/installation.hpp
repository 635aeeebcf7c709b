#pragma once

namespace lockstep {

// Throws EnvironmentError if a file that the installation's manifest names is missing, empty or unreadable.
// Otherwise a lost scenario would pass for the user's typing error, or drop out of its folder's run unseen.
void check_installation();

}  // namespace lockstep
