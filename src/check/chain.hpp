#pragma once

#include <boost/intrusive/list.hpp>

namespace lockstep::inline check {

// A list of values that live elsewhere. Each derives from ChainLink, and leaves the list when it is
// destroyed.
using ChainLink =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
template <typename Linked>
using Chain = boost::intrusive::list<Linked, boost::intrusive::constant_time_size<false>>;

}  // namespace lockstep::inline check
